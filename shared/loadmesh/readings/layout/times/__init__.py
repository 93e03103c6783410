"""Which columns and headers say when a reading was taken."""
