"""`amberdex doctor`: whether the index, the model and what setup gave each agent work."""
