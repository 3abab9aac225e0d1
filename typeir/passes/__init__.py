"""Whole inference passes, built on the public names of typeir."""
