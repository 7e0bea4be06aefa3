import pytest


@pytest.fixture(autouse=True)
def no_plots(monkeypatch, request):
    """A plot takes longer than the rest of a short run."""
    if "plot" not in request.node.name:
        monkeypatch.setattr("envbatch.learn._training.logs.Logs.plot", lambda logs: None)
