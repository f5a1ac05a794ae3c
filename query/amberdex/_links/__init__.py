"""What else touches a document. Every link is found in the visible corpus, from both of its ends."""
