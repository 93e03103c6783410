"""What the cells say: a `Table` and its `Layout` in, each `Batch` of readings out."""
