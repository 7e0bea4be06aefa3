"""The contract's tests on Ray. test_ray.py runs this."""

import contract_suite
import isolation
import pytest
from contract_suite import *  # noqa: F403
from envbatch._families import FAMILIES

isolation.require_isolation()


# Each batch starts two actors, which takes seconds, so one id stands for its family.
@pytest.fixture(params=[env_id for family in FAMILIES for env_id in family.sample_ids[:1]])
def case(request):
    return contract_suite.Case(request.param, "ray")
