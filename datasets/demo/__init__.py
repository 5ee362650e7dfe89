"""The generated demo sets."""
