"""The FEVER and FNC-1 scores."""
