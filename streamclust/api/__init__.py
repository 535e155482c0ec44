"""The functions that the package exports and the CLI calls."""
