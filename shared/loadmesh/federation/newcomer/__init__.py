"""A city that joins by transfer."""
