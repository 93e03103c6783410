"""Density peaks (CFSFDP), which count the clusters."""
