"""From what the formats yield to the documents of an index: redacted, kept, each once, and cut into chunks."""
