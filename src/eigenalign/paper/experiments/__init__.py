"""One module for each experiment: its settings, its tables and the claims that they test."""
