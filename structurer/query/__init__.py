"""Queries over an open corpus."""
