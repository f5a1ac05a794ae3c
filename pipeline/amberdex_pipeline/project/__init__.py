"""What the user's data folder holds of a project: its record, and its kept conversations."""
