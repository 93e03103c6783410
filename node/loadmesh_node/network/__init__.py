"""How a node reaches the coordinator and its neighbours."""
