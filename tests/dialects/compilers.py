"""Asking a real compiler what a spelling means."""

import shutil
import subprocess

import pytest

from typeir import Bool, Complex, Float, Int, Vector


def compile_text(command, text, folder, suffix):
    """Return the compiler's complaints, which are empty if it accepts the text."""
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    source = folder / f"types{suffix}"
    source.write_text(text)
    run = subprocess.run([*command, source], cwd=folder, capture_output=True, text=True)
    return (run.stderr or "failed") if run.returncode else ""


def assertions(conditions, keyword="_Static_assert"):
    return "".join(f'{keyword}({condition}, "{condition}");\n' for condition in conditions)


def names(dialect):
    """Each spelling and alias, with the type that the dialect reads it as."""
    return [
        (name, dialect.read(name))
        for name in (*map(dialect.spell, dialect.types), *dialect._aliases)
    ]


def element(t):
    return t.element if isinstance(t, Vector) else t


def arithmetic(name, t):
    """Conditions that tell the kinds of scalar apart, and the floats by their precision."""
    if isinstance(t, Bool):
        return [f"({name})2 == 1"]
    if isinstance(t, Complex):
        return [f"__builtin_classify_type(({name})0) == __builtin_classify_type((float _Complex)0)"]
    if isinstance(t, Float):
        # Under the builtin, clang folds floats in a static assertion.
        kept, lost = f"({name}){1 + t.eps!r} != 1", f"({name}){1 + t.eps / 4!r} == 1"
        return [f"__builtin_constant_p(1) ? {kept} && {lost} : 0"]
    return [f"({name})1 / 2 == 0", f"(({name})-1 < 0) == {int(isinstance(t, Int))}"]
