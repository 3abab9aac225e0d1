"""The setuptools commands that use Python's limited API, but not where Python has none."""

import sysconfig

from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

# `module.h` makes the same choice.
HAS_LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildExtension(build_ext):
    """Name the module for the Pythons that can load it."""

    def finalize_options(self) -> None:
        """Choose the suffix, before setuptools works out the file's name."""
        for extension in self.distribution.ext_modules:
            extension.py_limited_api = HAS_LIMITED_API
        super().finalize_options()


class BuildWheel(bdist_wheel):
    """Tag the wheel for the Pythons that can load it."""

    def finalize_options(self) -> None:
        """Choose the tag, before setuptools checks it."""
        self.py_limited_api = "cp311" if HAS_LIMITED_API else False
        super().finalize_options()
