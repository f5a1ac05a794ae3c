"""Documents made fit to store: no secrets, bounded fields, each once."""
