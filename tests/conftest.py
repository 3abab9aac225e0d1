import pytest
from hypothesis import HealthCheck, settings

from typeir._types import vocabulary

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if a test lacks what it needs")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _classes_stay_in_their_test():
    """Forget the words of the classes that a test defines, so that no other test can parse them."""
    words = {word: rivals.copy() for word, rivals in vocabulary._USER_WORDS.items()}
    namespaces = vocabulary._USER_NAMESPACES.copy()
    yield
    vocabulary._USER_NAMESPACES &= namespaces
    vocabulary._USER_WORDS.clear()
    vocabulary._USER_WORDS.update(words)
