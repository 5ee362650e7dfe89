"""Yes-or-no attributes."""
