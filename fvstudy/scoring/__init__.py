"""The scores of FEVER, FNC-1, SciFact and any labelled pairs."""
