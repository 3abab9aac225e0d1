"""The functions, with NumPy's meaning. Each module declares some as it loads."""
