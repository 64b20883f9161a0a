"""Image sets and users' tables in, arrays out; the stored formats."""
