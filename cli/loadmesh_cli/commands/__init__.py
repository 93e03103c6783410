"""Options in, one call, words out."""
