"""What a caller can ask of an index. Each operation runs on one snapshot, and sees only what is visible."""
