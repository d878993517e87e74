"""The demo, on synthetic travel leaflets."""
