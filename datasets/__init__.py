"""Reading, checking, splitting, caching and augmenting data sets."""
