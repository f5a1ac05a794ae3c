"""Ranked chunks as hits."""
