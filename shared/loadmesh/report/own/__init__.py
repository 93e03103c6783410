"""Sections that only a site can make, from its own customers."""
