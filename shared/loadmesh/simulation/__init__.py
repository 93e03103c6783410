"""`loadmesh.simulate`: a federation in the caller's own process."""
