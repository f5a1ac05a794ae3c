"""From chunk texts to vectors, computing each one only once."""
