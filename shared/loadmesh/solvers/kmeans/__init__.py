"""k-means, and the Lloyd loop that the federation shares."""
