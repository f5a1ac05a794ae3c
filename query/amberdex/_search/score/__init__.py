"""What speaks for each candidate, and the one number that it adds up to."""
