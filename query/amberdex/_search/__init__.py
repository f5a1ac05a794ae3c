"""From a query to hits: parse, retrieve, score, confidence, policy, show. `rank.py` runs the middle four."""
