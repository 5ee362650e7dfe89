"""One file a format. Each gives the readings that a folder allows, with the files that they rest on."""
