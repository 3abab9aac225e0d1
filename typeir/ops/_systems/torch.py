"""PyTorch 2.13."""

from typeir.ops._system import System

SYSTEM = System()
