"""`typeir infer`, whose work loads ONNX and so is imported only when it runs."""

import argparse
import importlib.util

from typeir.cli._command import CommandError, Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument("--all", action="store_true", help="print the type of every value")
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        metavar="WHICH=SIZE",
        help="fix, rewrite or bound a size, as in batch=8, H=16*h, past=0.. or seq=1..512; "
        "or set an input's shape or one axis, as in data=N,3,H,W or data:0=N",
    )
    parser.add_argument(
        "--trust-declared",
        action="store_true",
        help="take the shapes that the model declares for the results of unknown operators",
    )
    parser.add_argument("--output", metavar="OUT.onnx", help="write the model with its types")


def run(arguments: argparse.Namespace) -> Report:
    if importlib.util.find_spec("onnx") is None:
        raise CommandError("infer needs the onnx package: pip install onnx")
    from typeir.cli._infer import report

    return report.run(arguments)
