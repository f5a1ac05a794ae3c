"""Source code, notes and notebooks."""
