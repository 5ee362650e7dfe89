"""Data sets whose labels are about the whole picture: classes, places, attributes and pairs."""
