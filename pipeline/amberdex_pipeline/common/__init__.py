"""What every step uses: limits, the report, workers, locks, safe writes and the cache."""
