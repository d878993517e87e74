"""Files, folders and frames to documents. docs/input.md is the manual."""
