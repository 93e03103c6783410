"""What is stored and published, with its migrations."""
