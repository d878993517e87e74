"""XPath on the embedded engine."""
