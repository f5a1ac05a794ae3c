"""A repository's commits, as git tells them."""
