"""Every public name, signature and flag, one a line. `python -m tests.public_api` records them."""

import enum
import importlib.util
import inspect
from pathlib import Path

import attrs

from typeir.cli._main import parsers
from typeir.dialects import DIALECTS, Dialect
from typeir.promotion import RULE_SETS

SNAPSHOT = Path(__file__).parent / "data/public_api.txt"
MODULES = [
    "typeir",
    *(
        f"typeir.{name}"
        for name in ("promotion", "buffers", "dialects", "inference", "kernel", "shapes", "quant")
    ),
    *("typeir.codegen.micro", "typeir.codegen.tflite_gpu", "typeir.strategies"),
    "typeir.passes.onnx",
]
ABSENT = () if importlib.util.find_spec("onnx") else (MODULES.pop(),)
_NEVER_CALLED = ("Cast", "Explanation", "FloatFormat", "LawReport", "Object", "RuleSet", "Type")
_PROTOCOLS = ("__dlpack__", "__dlpack_device__")


def public_names(module_name):
    module = importlib.import_module(module_name)
    return {name: getattr(module, name) for name in module.__all__}


def members(cls):
    """Return what a class and its private bases add to its public ones."""
    own = [base for base in cls.__mro__ if base is cls or "._" in base.__module__]
    return {
        name: inspect.getattr_static(cls, name)
        for base in reversed(own)
        for name in vars(base)
        if not name.startswith("_") or name in _PROTOCOLS
    }


def parameters(function):
    """Return a signature without annotations, which each Python prints in its own way."""

    def plain(parameter):
        is_simple = parameter.default is parameter.empty or len(repr(parameter.default)) < 20
        default = parameter.default if is_simple else ...
        return parameter.replace(annotation=parameter.empty, default=default)

    listed = inspect.signature(function).parameters.values()
    signature = inspect.Signature([plain(p) for p in listed if p.name != "self"])
    return str(signature).replace("Ellipsis", "...")


def has_constructor(cls):
    """Whether users call a class, and do not only receive or catch its instances."""
    return not (cls.__name__ in _NEVER_CALLED or issubclass(cls, Exception | enum.Enum))


def describe(path, value):
    if inspect.isroutine(value):
        yield path + parameters(value)
    elif not inspect.isclass(value):
        yield path
        if isinstance(value, Dialect):
            for name, member in members(type(value)).items():
                if member is not vars(Dialect).get(name):
                    yield from describe(f"{path}.{name}", member)
    else:
        yield path + (parameters(value) if has_constructor(value) else "")
        yield from (f"{path} is a {base.__name__}" for base in value.__bases__)
        if issubclass(value, Exception):
            yield from (f"{path}.{name}" for name in vars(value("")))
        if attrs.has(value) and getattr(value, "__match_args__", ()):
            yield f"{path} matches {', '.join(value.__match_args__)}"
        for name in value.__members__ if issubclass(value, enum.Enum) else members(value):
            yield from describe(f"{path}.{name}", getattr(value, name))


def flags(command, parser):
    operands = [f"{a.metavar}{a.nargs or ''}" for a in parser._actions if not a.option_strings]
    yield " ".join(["$ typeir", command, *operands])
    for action in parser._actions:
        for flag in action.option_strings:
            value = "VALUE" if action.required else f"[{action.default}]"
            yield f"$ typeir {command} {flag}" + f" {value}" * (action.nargs != 0)


def current():
    lines = [f"dialect {name}" for name in DIALECTS] + [f"rules {name}" for name in RULE_SETS]
    for module in MODULES:
        for name, value in public_names(module).items():
            lines += describe(f"{module}.{name}", value)
    for command, parser in parsers()[1].items():
        lines += flags(command, parser)
    return sorted(set(lines))


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in current()), "utf-8")
