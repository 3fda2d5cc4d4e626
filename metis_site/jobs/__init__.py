"""Work that is done off the caller's path, and the periodic sweep."""
