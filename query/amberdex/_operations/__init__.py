"""What a caller can ask of an index. Each runs on one snapshot, and all but `verify` see only what is visible."""
