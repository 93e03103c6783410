"""Shared customer segments from smart-meter data that never leaves its datacenter."""
