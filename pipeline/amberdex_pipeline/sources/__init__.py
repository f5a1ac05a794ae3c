"""Which files there are, whose they are, and why some are left out."""
