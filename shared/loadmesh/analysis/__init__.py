"""One site's work: clustering, comparing methods, and labelling with a saved model."""
