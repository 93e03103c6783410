"""The versions of the model, and what the operator does with them."""
