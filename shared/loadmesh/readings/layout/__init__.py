"""What the columns are: the first rows of a `Table` in, its `Layout` out."""
