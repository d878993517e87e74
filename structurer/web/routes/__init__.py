"""The endpoints. Each parses, calls the library and answers."""
