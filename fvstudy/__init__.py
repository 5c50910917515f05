"""A notebook-first, reproducible study of fact verification."""
