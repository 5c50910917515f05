"""A user's own labelled data, which joins the study through settings."""
