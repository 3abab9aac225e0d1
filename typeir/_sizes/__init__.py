"""Symbolic sizes and shapes, which know nothing of types."""
