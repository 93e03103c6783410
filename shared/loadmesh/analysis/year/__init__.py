"""A site's calendar, and load through the year."""
