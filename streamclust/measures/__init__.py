"""How records are compared."""
