import contract_suite
import pytest
from contract_suite import *  # noqa: F403
from envbatch._families import FAMILIES

# A plugin has no id until it is registered, and the courier is the engine's own test env.
FIXTURES = {"PinPad-v0": "plugins", "Signpost-v0": "plugins", "Courier-v0": "courier"}


# One id stands for its family in the quick tests. Workers treat all families alike.
STRUCTURED = ["Signpost-v0", "Courier-v0"]
QUICK = {
    "native": [*(env_id for family in FAMILIES for env_id in family.sample_ids[:1]), *STRUCTURED],
    "process": [contract_suite.SAMPLE_IDS[0], *STRUCTURED],
    "lifted": [family.sample_ids[0] for family in FAMILIES if family.sample_ids],
}
CASES = [
    pytest.param(
        contract_suite.Case(env_id, backend),
        id=f"{env_id}-{backend}",
        marks=[] if env_id in quick else [pytest.mark.slow],
    )
    for env_id in (*contract_suite.SAMPLE_IDS, *FIXTURES)
    for backend, quick in QUICK.items()
    if backend != "lifted" or env_id not in STRUCTURED
]
CASES += [
    pytest.param(
        contract_suite.Case(family.sample_ids[0], backend, {"physics": "fast"}),
        id=f"{family.sample_ids[0]}-{backend}-fast",
        marks=[pytest.mark.slow] if backend == "process" else [],
    )
    for family in FAMILIES
    for backend in QUICK
    if family.has_fast_physics
]


@pytest.fixture(params=CASES)
def case(request):
    if request.param.env_id in FIXTURES:
        request.getfixturevalue(FIXTURES[request.param.env_id])
    return request.param


def test_every_built_in_family_has_sample_ids():
    assert [family.name for family in FAMILIES if not family.sample_ids] == ["plugin"]
