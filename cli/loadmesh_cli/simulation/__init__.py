"""A whole federation as processes on this machine."""
