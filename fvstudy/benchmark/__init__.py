"""Speed against the direct way of working, measured side by side."""
