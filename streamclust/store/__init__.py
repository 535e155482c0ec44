"""A store: immutable parts, the runs that they hold, and the manifest that lists them."""
