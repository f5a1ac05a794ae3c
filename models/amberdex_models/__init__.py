"""Model cards, download and conversion. Private: use `amberdex models` and `amberdex build --model`."""
