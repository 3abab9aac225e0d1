"""What every layer needs: errors, limits, coercion, interning, publishing and bounded text."""
