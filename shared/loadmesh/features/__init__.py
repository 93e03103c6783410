"""From hourly load to the features that are clustered."""
