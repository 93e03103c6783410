"""Where the data is: paths, archives, databases and data frames in, a `Document` for each out."""
