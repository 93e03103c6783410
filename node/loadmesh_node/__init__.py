"""A site's service."""
