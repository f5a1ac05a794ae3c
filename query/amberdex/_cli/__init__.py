"""The read commands, and what all commands share."""
