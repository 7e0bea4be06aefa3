"""MiniGrid's wrappers of observations; see csrc/families/minigrid/layers.cpp."""

from typing import Any

from envbatch import _core
from envbatch._families.minigrid import package, tiles
from envbatch._families.minigrid.link import GridLink
from envbatch._single.known.wrapper_link import WrapperLink, whole
from envbatch._single.link import Link, Trial, Values, attributes_of

_LARGEST_TILE, _LONGEST_MISSION = 64, 4096


class _GridWrapper(WrapperLink):
    trial = Trial(package.TESTED, "MiniGrid-DoorKey-5x5-v0", {"max_steps": 25})

    def layer_for(self, values: Values) -> _core.Layer:
        raise NotImplementedError

    def load(self, values: Values) -> tuple[_core.Layer, object]:
        return self.layer_for(values), None

    def env_link(self) -> GridLink:
        """It has this wrapper loaded again whenever the env's settings change."""
        link: Link = self
        while link.inner is not None:
            link = link.inner
        if not isinstance(link, GridLink):
            raise ValueError("the env inside it is not one of MiniGrid's")
        link.readers.add(self)
        return link


class _ImageOnly(_GridWrapper):
    def layer_for(self, values: Values) -> _core.Layer:
        return _core.minigrid_image_only(self.inner.slot)


class _Flat(_GridWrapper):
    def layer_for(self, values: Values) -> _core.Layer:
        whole(values, "numCharCodes", 28, 28)
        return _core.minigrid_flat(self.inner.slot, whole(values, "maxStrLen", 0, _LONGEST_MISSION))


class _OneHot(_GridWrapper):
    def layer_for(self, values: Values) -> _core.Layer:
        envs: tuple[Any, Any] = self.owner(), values["env"]
        ours, below = (each.observation_space["image"].shape for each in envs)
        if ours != (*below[:2], 20):
            raise ValueError("its observation space has been changed")
        return _core.minigrid_one_hot(self.inner.slot)


class _WholeGrid(_GridWrapper):
    def layer_for(self, values: Values) -> _core.Layer:
        self.env_link()
        return _core.minigrid_whole_grid(self.inner.slot)


class _OtherView(_GridWrapper):
    def layer_for(self, values: Values) -> _core.Layer:
        return _core.minigrid_other_view(self.inner.slot, whole(values, "agent_view_size", 3, 63))


class _PictureOfGrid(_GridWrapper):
    def layer_for(self, values: Values) -> _core.Layer:
        env = self.env_link()
        is_lit = bool(attributes_of(env.owner())["highlight"])
        drawn = tiles.of_grids(env.palette, whole(values, "tile_size", 1, _LARGEST_TILE), is_lit)
        return _core.minigrid_picture_of_grid(self.inner.slot, drawn, is_lit)


class _PictureOfView(_GridWrapper):
    def layer_for(self, values: Values) -> _core.Layer:
        env = self.env_link()
        view = attributes_of(env.owner())["agent_view_size"]
        # From MiniGrid 3.4 on, it follows a ViewSizeWrapper.
        if values.get("agent_view_size", view) != view:
            raise ValueError("it draws a view of another size than the env's")
        drawn = tiles.of_views(env.palette, whole(values, "tile_size", 1, _LARGEST_TILE))
        return _core.minigrid_picture_of_view(self.inner.slot, drawn)


LINKS: dict[str, type[Link]] = {
    "minigrid.wrappers:ImgObsWrapper": _ImageOnly,
    "minigrid.wrappers:FlatObsWrapper": _Flat,
    "minigrid.wrappers:OneHotPartialObsWrapper": _OneHot,
    "minigrid.wrappers:FullyObsWrapper": _WholeGrid,
    "minigrid.wrappers:ViewSizeWrapper": _OtherView,
    "minigrid.wrappers:RGBImgObsWrapper": _PictureOfGrid,
    "minigrid.wrappers:RGBImgPartialObsWrapper": _PictureOfView,
}
