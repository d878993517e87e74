"""A module for each command, named after it, with a Typer `app`."""
