"""A user's table, from the file as it was saved to a sample of numbers."""
