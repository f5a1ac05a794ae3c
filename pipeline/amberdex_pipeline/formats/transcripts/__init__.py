"""What agents and chat services record of a conversation."""
