"""Starts DVC and papermill for the command line."""
