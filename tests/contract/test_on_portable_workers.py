"""The contract on the workers that Windows and macOS have."""

import contract_suite
import pytest
from contract_suite import *  # noqa: F403


@pytest.fixture(params=[contract_suite.SAMPLE_IDS[0], "Courier-v0"])
def case(request, courier, monkeypatch):
    monkeypatch.setenv("ENVBATCH_WORKERS", "portable")
    return contract_suite.Case(request.param, "process")
