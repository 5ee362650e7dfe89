"""Decoding, resizing, result types and drawing. Never imports torch."""
