"""What segments are for: bills under tariffs, and whom to ask to move load."""
