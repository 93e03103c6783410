"""The `loadmesh` command."""
