"""What the bytes are: a `Document` in, a `Table` of cells out."""
