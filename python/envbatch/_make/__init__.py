"""From an id and arguments to a family and a backend."""
