"""The data sets: where they come from, and their readers."""
