"""Compiling, threads and vector instructions. Nothing here knows about load."""
