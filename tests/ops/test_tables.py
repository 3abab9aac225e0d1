"""The tables are words in strings, so a misspelt one would do nothing in silence."""

import inspect
import re
from pathlib import Path

import attrs
import pytest

import typeir as ti
from typeir import ops
from typeir.ops._arguments import AUXILIARY, READERS
from typeir.ops._declaration import KINDS, NUMPY, STANDARD
from typeir.ops._system import ANY, BASE
from typeir.ops._systems import SYSTEMS, USERS

EVERY = {**SYSTEMS, "base": BASE, "users": USERS}
SOURCE = "".join(path.read_text("utf-8") for path in Path(ops.__file__).parent.rglob("*.py"))
FUNCTIONS = [*NUMPY.values(), *STANDARD.values()]
ROLES = {*AUXILIARY, "dtype", "key", "svd"}
TYPES = {t.name for t in ti.NUMBER_TYPES}
TABLES = [field.name for field in attrs.fields(type(BASE)) if field.default == {}]


def functions_of(system):
    return NUMPY if system is BASE else system.functions


def keys_of(system):
    return {key for f in functions_of(system).values() for key in f.keys}


@pytest.mark.parametrize("name", EVERY)
def test_each_key_is_a_function_or_a_family_and_is_listed_once(name):
    system, keys = EVERY[name], keys_of(EVERY[name])
    with_roles = keys | ROLES | {f"{key}.{role}" for key in keys for role in ROLES}
    for table in {*TABLES} - {"quirks"}:
        words = " ".join(getattr(system, table)).split()
        assert {*words} - (with_roles if table == "takes" else keys) == set(), table
        assert table == "checks" or len({*words}) == len(words), table
    assert {word.lstrip("-") for word in " ".join(system.quirks.values()).split()} - keys == set()
    accepted = {word.lstrip("-") for word in " ".join(system.takes.values()).split()}
    assert accepted - TYPES - {*ANY.split()} == set()


@pytest.mark.parametrize("name", EVERY)
def test_what_is_lacked_or_undrawn_is_there(name):
    system = EVERY[name]
    parameters = {
        f"{key}.{p.name}".removeprefix("*.")
        for function, f in system.functions.items()
        for key in (function, *f.keys[1:])
        for p in f.parameters
    }
    assert {*system.lacks.split()} - keys_of(system) - {f"{p}=" for p in parameters} == set()
    assert {*system.undrawn.split()} - TYPES - parameters == set()


def test_each_quirk_is_both_asked_and_had():
    asked = set(re.findall(r'"([^"]+)" (?:not )?in (?:\w+\.)*quirks', SOURCE))
    assert asked == {quirk for system in EVERY.values() for quirk in system.quirks}


def test_each_family_that_is_asked_is_declared():
    asked = set(re.findall(r'"([^"]+)" (?:not )?in [\w.]*keys', SOURCE))
    package = "".join(path.read_text("utf-8") for path in Path(ti.__file__).parent.rglob("*.py"))
    asked |= set(re.findall(r'is_in\([\w.]+, "([^"]+)"', package))
    assert asked - keys_of(BASE) == set()


def test_each_family_that_is_declared_is_used():
    users = re.sub(r"(?ms)^(@?declared?\(|_UNARY).*?^(?=\S)", "", SOURCE)
    families = {key for key in keys_of(BASE) if key.isupper()}
    assert families - set(re.findall(r"\w+", users)) == set()


def test_each_parameter_has_a_reader_and_each_option_of_a_rule_is_a_parameter():
    assert {p.kind for f in FUNCTIONS for p in f.parameters} - READERS.keys() == set()
    assert KINDS.keys() - {p.name for f in FUNCTIONS for p in f.parameters} == set()
    given, wanted = {}, {}
    for library in ops.LIBRARIES.values():
        for entry in map(library._entry, library.names):
            for rule, _, options in entry._rules:
                given.setdefault(rule, set()).update(p.name for p in entry.places)
                wanted[rule] = {*options}
    assert [inspect.getsource(rule) for rule in wanted if wanted[rule] - given[rule]] == []
