"""inspect, tracebacks, pickle, dill and cloudpickle."""

import inspect
import io
import pickle
import re
import subprocess
import sys
import traceback

import pytest

import typeir
from tests.public_api import MODULES, public_names

PUBLIC = [
    (module, name, value)
    for module in MODULES
    for name, value in public_names(module).items()
    if inspect.isclass(value) or inspect.isfunction(value)
]


def test_every_public_function_has_its_source():
    for _, name, value in PUBLIC:
        if inspect.isfunction(value):
            assert re.search(f"def _?{name}", inspect.getsource(value))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_name_public_paths_only(protocol):
    values = [typeir.float32, typeir.Tensor(typeir.int8, ["N"], "NC"), typeir.TypeId.TENSOR]
    for value in [*values, *(value for _, _, value in PUBLIC)]:
        stored = pickle.dumps(value, protocol)
        assert b"._" not in stored
        assert pickle.loads(stored) is value


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_a_limited_unpickler_needs_only_typeir(protocol):
    class Limited(pickle.Unpickler):
        def find_class(self, module, name):
            assert module == "typeir"
            return super().find_class(module, name)

    t = typeir.Tensor(typeir.int8, [typeir.Dim("N") + 1], "NC")
    assert Limited(io.BytesIO(pickle.dumps(t, protocol))).load() is t


def test_classes_show_their_public_path():
    for module, name, value in PUBLIC:
        assert value.__module__ in (module, "typeir.promotion", "typeir.shapes")
        if inspect.isclass(value) and issubclass(value, Exception):
            assert traceback.format_exception_only(value("no")) == [f"{module}.{name}: no\n"]
    assert repr(typeir.Tensor) == "<class 'typeir.Tensor'>"


NOTEBOOK = """
import importlib, sys
import attrs, typeir
from typeir import *

unpicklable = (n for n in range(3))

class Abstract(Object):
    __slots__ = ()

@define_type
class Buffer(Abstract):
    element: "typeir.Type"
    order: Layout = Layout.NC
    count: int = attrs.field(default=1, converter=int)

def define():
    @define_type(kw_only=True, namespace="mesh")
    class Sharded(Tensor):
        axis: int = 0
    return Sharded

tool, Sharded = importlib.import_module(sys.argv[1]), define()
getattr(tool, "settings", {})["recurse"] = True  # Else dill takes every global with it.
value = Buffer, List([Buffer(Sharded(element=int8, shape=["N"], axis=1))]), Buffer(int8)
assert all(tool.loads(tool.dumps(part)) is part for part in value)
assert parse("Buffer[i8]") is Buffer(int8)
assert b"typeir._" not in tool.dumps(Buffer(int8))
sys.stdout.buffer.write(tool.dumps(value))
"""

WORKER = """
import importlib, sys
from typeir import int8, parse

tool, stored = importlib.import_module(sys.argv[1]), sys.stdin.buffer.read()
cls, t, small = tool.loads(stored)
assert cls(int8, count="1") is small is parse("Buffer[i8,Layout.NC]")
assert tool.loads(stored) == (cls, t, small)
assert parse(str(t)) is t
print(t)
"""


@pytest.mark.parametrize("tool", ["dill", "cloudpickle"])
def test_a_class_of_main_is_pickled_by_value(tool):
    pytest.importorskip(tool)
    stored = subprocess.check_output([sys.executable, "-c", NOTEBOOK, tool])
    printed = subprocess.check_output([sys.executable, "-c", WORKER, tool], input=stored)
    assert printed.strip() == b"List[Buffer[mesh.Sharded[Int8,(N),?,1],Layout.NC,1]]"
