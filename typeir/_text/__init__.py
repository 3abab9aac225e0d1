"""Types as text, both ways."""
