"""The query service, and the workbench that it serves."""
