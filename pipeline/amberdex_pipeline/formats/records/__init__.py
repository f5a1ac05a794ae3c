"""Records in JSON, in our keys or their own, and what tells them from ordinary data."""
