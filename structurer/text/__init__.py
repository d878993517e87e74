"""Documents, their chunks, words and headings."""
