"""Passing sealed frames between neighbours that cannot dial each other."""
