"""A single Box2D env. Native code steps its own `world`, so its bodies are always live.

Its resets run in Python, which makes those bodies.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium

from envbatch import _core
from envbatch._backends.native.rows import NotNative
from envbatch._families.box2d import saving
from envbatch._families.box2d.library import address_of
from envbatch._families.box2d.saving import ORIGIN
from envbatch._families.box2d.tasks import task_of_class
from envbatch._families.box2d.trial import require_known
from envbatch._families.box2d.watching import watch
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Options, Values, attributes_of
from envbatch._support import hardware

# In a pickle: the origin of the episode, and the env's fields.
_SAVED = "_envbatch_saved"
_OF_THE_RENDERER = ("screen", "clock", "surf")
# Gymnasium's steps change no attribute of these, and they are live in themselves.
_ALWAYS_LIVE = ("world", "moon", "lander", "hull", "joints", "terrain")


class Box2DLink(EnvLink):
    # Without it, a pickle would hold only the env's arguments.
    outlasts_release = True

    def __init__(self, owner: gymnasium.Env[Any, Any], options: Options) -> None:
        self._task = task = task_of_class(type(owner))
        saved = attributes_of(owner).pop(_SAVED, None)
        try:
            require_known(task)
            if saved is not None:
                saving.build_scene(task, owner, saving.Origin(*saved["origin"]))
                saving.install(task, owner, saved["fields"])
        except ValueError as refusal:
            if saved is not None:
                _warn_of_a_fresh_copy(type(owner), str(refusal))
            if isinstance(refusal, NotNative):
                raise ValueError(str(refusal).rstrip(".")) from None
            raise
        self._layer: _core.Layer | None = None
        self._is_resetting = False
        # What the layer points into. The slot cannot hold it: the world's listener holds the env,
        # and the collector would not see that circle.
        self._held: Any = None
        super().__init__(owner, options)

    @classmethod
    def kept_in(cls, plain: type) -> tuple[str, ...]:
        return tuple(each.name for each in task_of_class(plain).row.state)

    @classmethod
    def watched_in(cls, plain: type) -> tuple[str, ...]:
        task = task_of_class(plain)
        arrays = (each.name for each in task.settings if each.ndim)
        scene = (name for name in task.scene if name not in _ALWAYS_LIVE)
        return (*cls.kept_in(plain), *arrays, *scene)

    def before_reading(self, name: str) -> None:
        if self.owner() is not None:
            super().before_reading(name)

    def release(self, reason: str) -> None:
        # CarRacing's renderer looks into the env's `__dict__`, but does not keep it.
        frame = sys._getframe(1)
        if frame.f_back and frame.f_back.f_globals is vars(sys.modules[self.plain.__module__]):
            return self.lend()
        return super().release(reason)

    def step_in_python(self, owner: Any, action: Any) -> Any:
        # The step with which a reset ends is no sign that native code cannot take the script's.
        if self._is_resetting:
            return self.plain.step(owner, action)
        return super().step_in_python(owner, action)

    def run_python(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self.lend()
        if method is not self.plain.reset:
            return method(*args, **kwargs)
        [owner], values = args, attributes_of(*args)
        origin = saving.origin_of_reset(self._task, owner, kwargs["seed"], kwargs["options"])
        values[ORIGIN], native_step = None, self.native_step
        self._is_resetting, self.native_step = True, lambda action: None
        try:
            result = method(*args, **kwargs)
        finally:
            self._is_resetting, self.native_step = False, native_step
            self.lend()
        values[ORIGIN] = origin
        return result

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        task = self._task
        has_lost_bodies = self._held is not None and not task.has_started(values)
        if self._layer is None or has_lost_bodies or self.has_edited("continuous"):
            owner: Any = self.owner()
            name = owner.spec.id if owner.spec else self.plain.__name__
            self._layer = _core.box2d_layer(
                self.chain,
                task.row.kind,
                task.tables(values),
                {"id": name.encode()},
                hardware.instruction_set(),
            )
            self.chain.set_infos([[], [(task.info_key, 0, True)] if task.info_key else []])
        if not task.has_started(values):
            self._held = None
            return self._layer, None
        world, parts = values["world"], task.parts(values)
        if self._held is None or self._held[1].bodies[0] is not parts.bodies[0]:
            if patched := task.patched_constant():
                raise ValueError(f"Gymnasium's {patched}")
            for holder, names in task.holders(values):
                watch(holder, names, self)
        self._require_usual(world, parts.bodies, parts.joints)
        _core.load_box2d_layer(
            self._layer,
            task.read(values),
            address_of(world),
            [*map(address_of, parts.bodies)],
            [*map(address_of, parts.joints)],
            parts.scenery,
        )
        self._held = world, parts
        return self._layer, None

    def unload(self, values: Values) -> None:
        assert self._layer is not None
        if values and self._held is not None:
            self._task.write(values, _core.read_box2d_layer(self._layer))

    def usual_miss(self, action: Any) -> str:
        try:
            if self._held is not None:
                self._require_usual(self._held[0], (), ())
        except ValueError as refusal:
            return str(refusal)
        return super().usual_miss(action)

    def state(self, values: Values) -> Values:
        task, origin = self._task, values.pop(ORIGIN, None)
        if task.has_started(values):
            try:
                if origin is None:
                    raise ValueError("its episode began before it was lifted")
                values[_SAVED] = {"origin": tuple(origin), "fields": saving.capture(task, values)}
            except ValueError as refusal:
                _warn_of_a_fresh_copy(self.plain, str(refusal))
        for name in (*task.scene, *_OF_THE_RENDERER):
            values.pop(name, None)
        return values

    @classmethod
    def revived(cls, plain: type, state: Values) -> Values:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it has said what it thinks of its arguments
            fresh = plain(*state["_ezpickle_args"], **state["_ezpickle_kwargs"])
        return attributes_of(fresh) | state

    def _require_usual(self, world: Any, bodies: Any, joints: Any) -> None:
        box2d, listener = sys.modules["Box2D"], world.contactListener
        usual = getattr(sys.modules[self.plain.__module__], self._task.listener)
        if type(listener) is not usual or listener.env is not self.owner() or _is_patched(usual):
            raise ValueError("its world has another contact listener")
        if world.contactFilter is not None:
            raise ValueError("its world has a contact filter")
        are_usual = (
            type(world) is box2d.b2World
            and all(isinstance(each, box2d.b2Body) for each in bodies)
            and all(isinstance(each, box2d.b2RevoluteJoint) for each in joints)
        )
        if not are_usual:
            raise ValueError("its bodies are not the usual ones")


def _is_patched(listener: type) -> bool:
    own = vars(sys.modules[listener.__module__])
    return listener.__module__.partition(".")[0] != "gymnasium" or any(
        getattr(each, "__globals__", own) is not own for each in vars(listener).values()
    )


def _warn_of_a_fresh_copy(plain: type, reason: str) -> None:
    warnings.warn(
        f"This copy of a {plain.__name__} needs a reset, as Gymnasium's copies do: "
        f"{reason.rstrip('.')}.",
        stacklevel=2,
    )
