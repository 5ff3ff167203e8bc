import time
from contextlib import ExitStack, closing

import pytest

from palmtorch_hardware import lock


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(lock, "STALE_SECONDS", 30)  # a loaded machine can stall for seconds


@pytest.fixture
def own():
    """Close a device when the test ends."""
    with ExitStack() as stack:
        yield lambda device: stack.enter_context(closing(device))


@pytest.fixture
def eventually():
    """Wait for a condition, with patience enough for a loaded machine."""

    def wait(condition):
        deadline = time.monotonic() + 20
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.005)
        return result

    return wait
