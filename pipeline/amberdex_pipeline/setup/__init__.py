"""`amberdex setup`: the agents on this machine, what they have recorded, and their config files."""
