"""Each public class of the learner and of replay explains its arguments, and its example runs."""

import doctest
import inspect
import re

import pytest
from envbatch import learn, replay

EXPORTED = [
    getattr(each, name) for each in (learn, replay, replay.streams) for name in each.__all__
]


@pytest.mark.parametrize(
    "kind", [*filter(inspect.isclass, EXPORTED)], ids=lambda kind: kind.__name__
)
def test_a_class_names_its_arguments_and_its_example_runs(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {}, kind.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
    if not issubclass(kind, Exception):
        public = [base for base in kind.__mro__ if base in EXPORTED]
        explained = re.findall(r"^ +(\w+): ", "".join(base.__doc__ for base in public), re.M)
        assert set(inspect.signature(kind).parameters) <= set(explained)
