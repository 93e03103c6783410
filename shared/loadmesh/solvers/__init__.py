"""Clustering on one site's points, and the Lloyd loop that the federation shares."""
