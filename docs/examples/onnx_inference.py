"""Print the element type and shape of every value in an ONNX graph.

`typeir infer` does this and more. This script calls the same pass, and prints one value a line.
"""

import argparse
import json
import signal
import sys
from collections.abc import Callable, Iterable

import onnx

from typeir import Type, TypeIRError
from typeir.cli._infer.memory import memory
from typeir.cli._infer.settings import inputs_of
from typeir.passes import onnx as onnx_pass
from typeir.passes.onnx._files import read_model


def input_types(model: onnx.ModelProto, settings: Iterable[str] = ()) -> dict[str, Type]:
    """Return the declared types of the inputs, changed by each setting of `--dim`."""
    inputs = inputs_of(model, settings)
    if inputs.ranges:
        raise ValueError("only `typeir infer` takes a range of sizes")
    return inputs.types


def infer(
    model: onnx.ModelProto, inputs: dict[str, Type], warn: Callable[[str], None]
) -> dict[str, Type]:
    """Return the type of every value, given those of the inputs."""
    result = onnx_pass.infer(model, inputs)
    for name in result.unknown:
        warn(f"the operator {name!r} is unknown, and so are its results")
    for condition in result.sizes.conditions:
        warn(f"assuming that {condition}")
    return result.types


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument("--json", action="store_true", help="print one object, from name to type")
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        metavar="WHICH=SIZE",
        help="fix or name an input's dimensions, as in batch_size=8, data:0=N or data=N,3,H,W",
    )
    arguments = parser.parse_args()
    try:
        with open(arguments.model, "rb") as file:
            model = read_model(file, arguments.model)
        inputs = input_types(model, arguments.dim)
        types = infer(model, inputs, lambda text: print(f"warning: {text}", file=sys.stderr))
    except (OSError, TypeIRError, ValueError) as error:
        sys.exit(f"error: {error}")
    if arguments.json:
        print(json.dumps({name: str(t) for name, t in types.items()}, indent=2))
        return
    for name, t in types.items():
        print(f"{name if name.isprintable() else repr(name)}: {t}")
    for kind, size in memory(model.graph, types).items():
        print(f"{kind}: {size}")


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # So that `| head` is quiet.
    main()
