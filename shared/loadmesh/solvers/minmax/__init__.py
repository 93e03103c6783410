"""MinMax k-means from a hierarchical start."""
