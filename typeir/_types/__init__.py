"""The hierarchy of types, with one file for each family."""
