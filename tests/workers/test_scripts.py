"""Envs, classes and functions that the user's own script defines."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.thorough

SCRIPT = """
import copy, dataclasses, enum, multiprocessing, pickle, sys
import envbatch, gymnasium

LOG = []

class Colour(enum.Enum):
    RED = 1

class Odd(Exception):
    level = 1

@dataclasses.dataclass
class Report:
    value: int
    level = 1

    def note(self):
        LOG.append(self.value)

def local_class():
    class Local:
        level = 1
    return Local

Local = local_class()

def start(offset):
    global OFFSET
    OFFSET = offset

def shifted(report):
    return Report(report.value + OFFSET)

class Reporter(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        Report.level = Odd.level = Local.level = 7
        return 0, {}

    def step(self, action):
        return 0, 0.0, False, False, {"all": [Report(3), Colour.RED, Local(), shifted, Report]}

    def fail(self):
        raise Odd("odd")

    def look(self, report, local):
        return type(report) is Report, Report.level, Local.level

    def share(self, method):
        with multiprocessing.get_context(method).Pool(1, start, (10,)) as pool:
            return pool.map(shifted, [Report(1)])

def make(**arguments):
    gymnasium.register("Reporter-v0", Reporter, disable_env_checker=True)
    return envbatch.make_vec("Reporter-v0", 2, backend="process", num_workers=1, **arguments)
"""


def run_script(folder, main):
    path = folder / "script.py"
    path.write_text(SCRIPT + textwrap.dedent(main))
    finished = subprocess.run([sys.executable, path], capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


@pytest.mark.parametrize("context", ["spawn", "fork"])
def test_values_travel_both_ways_and_change_no_class(tmp_path, context):
    printed = run_script(
        tmp_path,
        f"""
        envs = make(vector_kwargs={{"context": {context!r}}})
        envs.reset()
        Report.level = Odd.level = Local.level = 5
        report, colour, local, function, kind = envs.step([0, 0])[4]["all"][1]
        assert (report, colour, function, kind) == (Report(3), Colour.RED, shifted, Report)
        assert type(local) is Local
        try:
            envs.call("fail")
        except Odd:
            print("caught")
        envs.restore(envs.snapshot(), allow_pickle=True)
        print(envs.call("look", Report(0), Local())[0])
        copy.deepcopy(envs).close()
        report.note()
        print(Report.level, Odd.level, Local.level, LOG)
        """,
    )
    assert printed.splitlines() == ["caught", "(True, 7, 7)", "5 5 5 [3]"]


def test_a_function_that_is_defined_again_is_sent_again(tmp_path):
    main = """
        envs = make()
        for scale in (1, 2):
            def named(scale=scale):
                return scale
            envs.set_attr("named", named)
            envs.set_attr("unnamed", lambda: scale)
            print(envs.call("named")[0], envs.call("unnamed")[0])
    """
    assert run_script(tmp_path, main) == "1 1\n2 2"


def test_an_env_can_use_a_multiprocessing_pool(tmp_path):
    main = """
        if __name__ == "__main__":
            envs = make()
            print([envs._call([0], "share", [how], {})[0] for how in ("fork", "spawn")])
    """
    assert run_script(tmp_path, main) == "[[Report(value=11)], [Report(value=11)]]"


def test_a_spawned_process_that_would_make_the_envs_again_is_stopped(tmp_path):
    main = """
        def spawn(env):
            (process := multiprocessing.get_context("spawn").Process()).start()
            process.join()
            return process.exitcode

        try:
            print(make()._call([0], spawn, [], {}))
        except RuntimeError as error:
            print(error, flush=True)
            raise
    """
    advice, codes = run_script(tmp_path, main).splitlines()
    assert '__name__ == "__main__"' in advice and codes == "(1,)"


def test_slots_nested_classes_and_caches_survive_the_journey(tmp_path):
    main = """
        import functools, typing

        Metres = typing.NewType("Metres", float)

        @functools.lru_cache(maxsize=9)
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        class Point:
            __slots__ = ("x", "__y", "__weakref__")

            def __init__(self, x):
                self.x = self.__y = x

            @functools.cache
            def total(self):
                return self.x + self.__y

        class Move(enum.Enum):
            UP = (0, 1)

            def __init__(self, across, up):
                self.up = up

        class Door(typing.NamedTuple):
            width: int

        class Maze:
            @dataclasses.dataclass(slots=True)
            class Cell:
                size: Metres

            @functools.cached_property
            def rooms(self):
                return [Point(fibonacci(10)), Maze.Cell(2.0), Door(1), Metres, fibonacci]

        def explore(env, point):
            return point.total() + Move.UP.up, pickle.loads(pickle.dumps(Maze().rooms))

        total, (point, *rest) = make()._call([0], explore, [Point(1)], {})[0]
        assert rest == [Maze.Cell(2.0), Door(1), Metres, fibonacci] and type(point) is Point
        print(total, point.total(), fibonacci.cache_info().currsize)
    """
    assert run_script(tmp_path, main) == "3 110 0"


@pytest.mark.parametrize("context", ["spawn", "fork"])
def test_a_function_that_is_sent_again_sees_the_scripts_present_variables(tmp_path, context):
    main = f"""
        import functools

        SCALE, EXTRA = 1, {{"bonus": 0}}

        def decorated(function):
            return functools.wraps(function)(lambda: function())

        @decorated
        def bonus():
            return EXTRA["bonus"]

        def reward(x):
            return x * SCALE + bonus()

        def is_named(env):
            held = env.get_wrapper_attr("reward")
            return pickle.loads(pickle.dumps(held)) is held

        envs = make(vector_kwargs={{"context": {context!r}}})
        for SCALE, EXTRA["bonus"] in ((1, 0), (2, 0), (1, 5), (1, 0)):
            envs.set_attr("reward", reward)
            envs.set_attr("held", {{"reward": reward}})
            assert envs.get_attr("held")[0]["reward"] is reward
            print(envs.call("reward", 10)[0], end=" ")
        print(envs._call([0], is_named, [], {{}})[0])
    """
    assert run_script(tmp_path, main) == "10 20 15 10 True"
