"""Readers, checks, caching, augmentation and the built-in demo sets."""
