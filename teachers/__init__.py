"""Opens any model that can teach as a Network."""
