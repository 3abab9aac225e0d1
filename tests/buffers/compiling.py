"""How the project compiles its C, for tests that compile it themselves."""

import shutil
import sysconfig
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
(MODULE,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
    "ext-modules"
]
FLAGS = MODULE["extra-compile-args"]
AS_A_MODULE = ["-shared", "-fPIC", "-I", sysconfig.get_path("include")]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")
