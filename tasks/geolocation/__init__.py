"""Geolocation: a classifier over geographic cells."""
