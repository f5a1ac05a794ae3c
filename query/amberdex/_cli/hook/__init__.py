"""`amberdex hook`: what the index has on a Claude Code prompt, added before the agent reads it."""
