"""Results as text for a person or a prompt. Retrieved text always stays text."""
