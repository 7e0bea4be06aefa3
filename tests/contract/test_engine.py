"""What the engine offers a family: dictionaries, text, lists of any length, and a step from C."""

import numpy as np
import pytest
from envbatch import make_vec
from envbatch._vector.snapshots import sealed
from support import STORED, side_by_side


def test_the_legacy_generator_and_nested_results_equal_numpys_and_gymnasiums(courier, mode):
    pair = side_by_side(courier, 5, mode)
    pair.tolerance = 1e-15
    assert pair.play(400, seed=2**32 - 6).terminations > 200  # over 624 words for each env
    info = pair.reset(options={"reset_mask": np.arange(5) == 3})[1]
    assert info["mood"].tolist() == [None, None, None, "", None] and info["load"]["_top"][3]


def test_snapshots_vary_in_size_and_a_refused_one_changes_nothing(courier):
    envs = make_vec(courier, 3)
    envs.reset(seed=0)
    envs.set_attr("parcels", [[], [5, 6], list(range(7))])
    before = envs.snapshot()
    assert [len(each) - len(before[0]) for each in before] == [0, 16, 56]
    with pytest.raises(ValueError, match="env 2 cannot take this state: it has too many") as caught:
        envs.set_attr("parcels", [[1], [], [0] * 25])
    assert caught.value.env_index == 2
    for edited in (before[1][:-12], before[1][:-4] + bytes(8), before[1][:-100]):
        with pytest.raises(ValueError, match="Snapshot 1 is damaged: its length is wrong"):
            envs.restore([before[2], sealed(edited)], [0, 1])
    assert envs.snapshot() == before
    envs.restore(before[::-1])
    assert envs.get_attr("parcels") == (list(range(7)), [5, 6], [])


def test_a_stored_snapshot_with_a_list(courier):
    """It was taken after these three steps."""
    pair = side_by_side(courier, 1)
    pair.reference.reset(seed=42)
    for _ in range(3):
        pair.reference.step(np.ones((1, 2), np.float32))
    pair.ours.restore([(STORED / "snapshot-1" / "Courier.bin").read_bytes()])
    assert pair.step(np.ones((1, 2), np.float32))[0]["bag"]["count"] > 3
