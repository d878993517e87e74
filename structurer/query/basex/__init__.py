"""The BaseX engine."""
