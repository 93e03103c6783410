"""DBSCAN, then EM for a Gaussian mixture."""
