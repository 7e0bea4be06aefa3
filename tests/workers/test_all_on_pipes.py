"""The other tests of workers once more, on the portable ones."""

import pytest
from test_worker_faults import *  # noqa: F403
from test_workers import *  # noqa: F403

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def portable(monkeypatch):
    monkeypatch.setenv("ENVBATCH_WORKERS", "portable")
