"""One HTML page about a store or an experiment."""
