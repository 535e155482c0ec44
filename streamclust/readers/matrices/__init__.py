"""Matrices in their many formats, as one stream of clean rows."""
