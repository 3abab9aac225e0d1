"""These drive the library through the commands, as its users do."""

from tests.cli.conftest import shell  # noqa: F401
