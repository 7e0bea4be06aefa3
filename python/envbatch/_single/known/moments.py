"""A wrapper's running statistics, which are an object of their own that scripts pass around."""

import weakref
from typing import Any

from gymnasium.wrappers.utils import RunningMeanStd

from envbatch._single.known.wrapper_link import WrapperLink
from envbatch._single.link import LINK, Values, attributes_of, plain_class
from envbatch._single.stand_in import Watched, stand_in

_NAMES = ("mean", "var", "count")
# Those that two wrappers have had at once. Only Python can take their turns in order.
_SHARED: weakref.WeakSet[Any] = weakref.WeakSet()


class _WatchedMoments(Watched):
    def __reduce_ex__(self, protocol: Any) -> Any:
        if LINK in self._envbatch_values:
            self._envbatch_link.lend()
        values = {name: value for name, value in attributes_of(self).items() if name != LINK}
        return RunningMeanStd, (), values


class MomentsLink(WrapperLink):
    _watched: "weakref.ref[Any] | None" = None

    def moments(self, statistics: Any) -> Values:
        """Their attributes. From now on, whoever reads them gets the layer's present values."""
        if self._watched is not None and self._watched() is not statistics:
            self._stop_watching()
        if plain_class(statistics) is not RunningMeanStd:
            raise ValueError("its statistics are not a RunningMeanStd")
        other = attributes_of(statistics).get(LINK, self)
        if other is not self:
            other.lend()
            if other.owner() is not None:
                _SHARED.add(statistics)
            other._stop_watching()
        if statistics in _SHARED:
            raise ValueError("it shares its statistics with another wrapper")
        if self._watched is None:
            statistics.__class__ = stand_in(RunningMeanStd, _WatchedMoments, _NAMES, _NAMES)
            attributes_of(statistics)[LINK], self._watched = self, weakref.ref(statistics)
        return dict(attributes_of(statistics))

    def keep_moments(self, *moments: Any) -> None:
        if self._watched is not None and (statistics := self._watched()) is not None:
            attributes_of(statistics).update(zip(_NAMES, moments, strict=True))

    def release(self, reason: str) -> None:
        super().release(reason)
        self._stop_watching()

    def _stop_watching(self) -> None:
        watched, self._watched = self._watched, None
        if watched is not None and (statistics := watched()) is not None:
            object.__setattr__(statistics, "__class__", RunningMeanStd)
            del attributes_of(statistics)[LINK]
