"""Signatures: their text, their patterns, and the inference of one call."""
