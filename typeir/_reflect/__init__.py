"""From Python's values and annotations to types."""
