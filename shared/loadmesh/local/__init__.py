"""Work on one machine: clustering a site alone, and comparing methods."""
