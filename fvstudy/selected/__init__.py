"""Our classifier: relatedness, then a stance read from the sentences that matter."""
