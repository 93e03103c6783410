"""Every solver and baseline on the same points."""
