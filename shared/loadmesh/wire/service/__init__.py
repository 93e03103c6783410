"""What the node and the coordinator both need to run as services."""
