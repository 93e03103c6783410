"""Adding a vector across all sites, exactly and masked, by talking to neighbours only."""
