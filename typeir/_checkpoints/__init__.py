"""Converting and measuring the tensors in safetensors checkpoints and raw files, as they stream."""
