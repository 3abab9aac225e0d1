"""Both generators, against the recorded tables, for every id."""

import logging

import pytest

import typeir as ti
from tests.reference import SOURCE_TABLES
from typeir import InvalidTypeError, Layout, TypeId
from typeir.codegen import micro, tflite_gpu

MICRO, GPU = SOURCE_TABLES["micro"], SOURCE_TABLES["tflite_gpu"]


def data_types():
    """Each way to give each data type, with its name in the tables."""
    yield "otherwise", 999
    for type_id in TypeId:
        yield type_id.name, type_id
        yield type_id.name, type_id.value
        if type_id not in (TypeId.TYPE, TypeId.OBJECT):
            yield type_id.name, ti.type_from_id(type_id)


def recorded(table, name):
    return table.get(name, table["otherwise"])


@pytest.fixture
def call(caplog):
    """Gives a function's result, and the levels that it logged."""

    def call(function, argument):
        caplog.clear()
        result = function(argument)
        assert {record.name for record in caplog.records} <= {"typeir.codegen.micro"}
        return result, [record.levelno for record in caplog.records]

    return call


@pytest.mark.parametrize(
    ("function", "level", "also_logged"),
    [
        (micro.enum_name_data_type, None, None),
        (micro.tensor_data_type, logging.ERROR, None),
        (micro.enum_tensor_data_type, logging.WARNING, "FLOAT16"),
    ],
)
def test_micro_s_data_types(call, function, level, also_logged):
    table = MICRO[function.__name__]
    for name, t in data_types():
        logs = level and (name not in table or name in ("otherwise", also_logged))
        assert call(function, t) == (recorded(table, name), [level] if logs else [])


def test_micro_s_formats(call):
    table = MICRO["enum_tensor_format"]
    for layout in Layout:
        expected = recorded(table, layout.name), [] if layout.name in table else [logging.ERROR]
        assert call(micro.enum_tensor_format, layout) == expected
        assert call(micro.enum_tensor_format, layout.name.lower()) == expected
    assert call(micro.enum_tensor_format, None) == (table["otherwise"], [logging.ERROR])


def test_micro_s_targets(call):
    table = MICRO["enum_name_target"]
    assert set(micro.Target.__members__) == set(table) - {"otherwise"} | {"UNKNOWN"}
    for target in micro.Target:
        for given in (target, target.name.lower()):
            assert call(micro.enum_name_target, given) == (recorded(table, target.name), [])
    for other in (None, "riscv", 99):
        assert micro.enum_name_target(other) == table["otherwise"]


@pytest.mark.parametrize("function", [tflite_gpu.size_of, tflite_gpu.to_string])
def test_tflite_gpu_s_sizes_and_names(call, function):
    for name, t in data_types():
        assert call(function, t) == (recorded(GPU[function.__name__], name), [])


@pytest.mark.parametrize("function", [tflite_gpu.to_cl_data_type, tflite_gpu.to_metal_data_type])
def test_tflite_gpu_s_shader_types(function):
    for name, t in data_types():
        word = recorded(GPU["to_cl_data_type"], name)
        assert function(t) == function(t, vec_size=1) == word
        for size in (4, 0, 7, -2):
            assert function(t, size) == word + (
                "" if word in ("unknown", "undefined") else str(size)
            )


@pytest.mark.parametrize("bad", ["float32", None, True, 43.0, ti.Float])
def test_what_is_no_data_type_is_refused(bad):
    for function in (tflite_gpu.size_of, tflite_gpu.to_cl_data_type, micro.tensor_data_type):
        with pytest.raises(InvalidTypeError, match="must be a type"):
            function(bad)
    with pytest.raises(InvalidTypeError, match="vec_size"):
        tflite_gpu.to_cl_data_type(ti.float32, bad)
