"""The one door out of a site: bounds, noise and budget."""
