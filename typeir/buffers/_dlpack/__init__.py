"""Sharing tensors with other libraries, through DLPack."""
