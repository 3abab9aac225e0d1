"""`typeir infer`, whose passes are imported only when they run."""

import argparse
import importlib.util
import re

from typeir.cli._command import CommandError, Report
from typeir.ops import LIBRARIES

_FUNCTION = re.compile(r"\s*(.+\.py)\s*(?::+\s*([\w.]*)\s*)?", re.IGNORECASE)
_MODEL_FLAGS = "trust_declared", "value", "rules", "static", "output"


def add_infer_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx | FILE.py:FUNCTION")
    parser.add_argument("--all", action="store_true", help="print the type of every value")
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        metavar="WHICH=SIZE",
        help="fix, rewrite or bound a size, as in batch=8, H=16*h, past=0.. or seq=1..512; "
        "or set an input's shape or one axis, as in data=N,3,H,W or data:0=N",
    )
    function = parser.add_argument_group("for a function")
    function.add_argument(
        "--arg",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="give an argument, as in x=Tensor[f32,(B,S)], heads=12, n=N or scale=float",
    )
    function.add_argument(
        "--library", type=str.lower, choices=LIBRARIES, help="the system that runs it (numpy)"
    )
    model = parser.add_argument_group("for a model")
    model.add_argument(
        "--trust-declared",
        action="store_true",
        help="take the shapes that the model declares for the results of unknown operators",
    )
    model.add_argument(
        "--value",
        action="append",
        default=[],
        metavar="INPUT=ITEMS",
        help="fix the value of a small input, as in sr=16000 or shape=1,3",
    )
    model.add_argument("--rules", metavar="MODULE:ATTRIBUTE", help="your own operators' rules")
    model.add_argument("--static", action="store_true", help="fail unless every shape is constant")
    model.add_argument("--output", metavar="OUT.onnx", help="write the model with its types")


def run_infer(arguments: argparse.Namespace) -> Report:
    place = _FUNCTION.fullmatch(arguments.model)
    for flag in _MODEL_FLAGS if place else ("arg", "library"):
        if getattr(arguments, flag):
            other = "an ONNX model" if place else "a Python function, named as FILE.py:FUNCTION"
            raise CommandError(f"--{flag.replace('_', '-')} is for {other}")
    if place:
        from typeir.cli._infer import program

        return program.run(arguments, place[1], place[2] or "")
    if importlib.util.find_spec("onnx") is None:
        raise CommandError("infer needs the onnx package: pip install onnx")
    from typeir.cli._infer import model

    return model.run(arguments)
