import contract_suite
import pytest
from contract_suite import *  # noqa: F403
from envbatch._families import FAMILIES

# A plugin has no id until it is registered, and the courier is the engine's own test env.
FIXTURES = {"PinPad-v0": "plugins", "Signpost-v0": "plugins", "Courier-v0": "courier"}


@pytest.fixture(params=["native", "process"])
def backend(request):
    return request.param


# One id stands for its family in the quick tests.
QUICK = [
    *(env_id for family in FAMILIES for env_id in family.sample_ids[:1]),
    "Signpost-v0",
    "Courier-v0",
]
CASES = [
    pytest.param(env_id, marks=[] if env_id in QUICK else [pytest.mark.slow])
    for env_id in (*contract_suite.SAMPLE_IDS, *FIXTURES)
]


@pytest.fixture(params=CASES)
def case(request, backend):
    if request.param in FIXTURES:
        request.getfixturevalue(FIXTURES[request.param])
    return contract_suite.Case(request.param, backend)


def test_every_built_in_family_has_sample_ids():
    assert [family.name for family in FAMILIES if not family.sample_ids] == ["plugin"]
