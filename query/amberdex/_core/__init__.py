"""What the reader shares with the pipeline, which imports nothing else of it."""
