"""The page that compares tariffs."""
