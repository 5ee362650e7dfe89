"""Parses flags, calls the API and prints."""
