"""One spec an agent. A hook reads these at every event, so they import next to nothing."""
