"""From a validated request to ranked hits."""
