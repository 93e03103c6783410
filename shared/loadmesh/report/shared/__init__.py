"""Sections made from the model and the run alone."""
