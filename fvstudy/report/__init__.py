"""From stored predictions to results.csv, and from that to the report."""
