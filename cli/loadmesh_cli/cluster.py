"""`loadmesh cluster`: one site alone."""


def cluster() -> None:
    """Cluster one site's customers, with no network."""
