"""The installed Box2D: whether native code can call it."""

import functools
import importlib
from typing import Any

from envbatch import _core
from envbatch._backends.native.rows import NotNative
from envbatch._support.extras import require_extra


def require_packages(*others: str) -> None:
    require_extra("box2d", "Box2D", *others)


def open_library() -> None:
    """Raises NotNative unless it is the engine that we know."""
    if doubt := _doubt():
        raise NotNative(f"Native code cannot use the installed Box2D: {doubt}.")


def address_of(proxy: Any) -> int:
    """Of the C++ object behind one of Box2D's Python objects."""
    return int(proxy.this)


@functools.cache
def _doubt() -> str | None:
    box2d = importlib.import_module("Box2D")
    try:
        _core.open_box2d(box2d._Box2D.__file__)
        objects = _marked_objects(box2d)
        _core.check_box2d_layout({name: address_of(each) for name, each in objects.items()})
    except ValueError as error:
        return str(error)
    except (AttributeError, TypeError, IndexError) as error:
        return f"its Python interface is another one ({error})"
    return None


def _marked_objects(box2d: Any) -> dict[str, Any]:
    """They have the values that csrc/sim/box2d/probe.cpp looks for.

    Making a world and a contact also fills Box2D's static tables, which threads must not race for.
    """
    world = box2d.b2World(gravity=(0.25, -0.75))
    ground = world.CreateStaticBody(shapes=box2d.b2PolygonShape(box=(2, 0.5)))
    body = world.CreateDynamicBody(position=(0, 1), gravityScale=7)
    fixture = body.CreatePolygonFixture(
        box=(1, 0.5), density=3, friction=0.5, restitution=0.125, categoryBits=9
    )
    joint = world.CreateRevoluteJoint(
        bodyA=ground,
        bodyB=body,
        anchor=(0, 1),
        collideConnected=True,
        enableLimit=True,
        maxMotorTorque=11,
        motorSpeed=12,
    )
    world.Step(1 / 8, 2, 2)
    body.linearVelocity, body.angularVelocity = (3, 4), 5
    objects = {"world": world, "body": body, "fixture": fixture, "shape": fixture.shape}
    return objects | {"joint": joint, "contact": world.contacts[0]}
