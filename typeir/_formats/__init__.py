"""Number formats as bits: their parameters, exact values and rounding."""
