"""From a query to ranked hits: parse, retrieve, signals, score, policy, show. `rank.py` runs the middle four."""
