"""Converting and measuring the tensors in files."""
