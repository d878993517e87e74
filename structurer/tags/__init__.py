"""The tree of tags and what people do to it: edits, history, carrying over a rebuild, and the outline files."""
