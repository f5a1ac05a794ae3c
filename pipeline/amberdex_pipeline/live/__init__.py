"""Keeping an index current while its sources change."""
