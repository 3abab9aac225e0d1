"""The rules, with one file a family of operators."""
