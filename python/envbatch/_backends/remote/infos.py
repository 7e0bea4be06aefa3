"""The backends' name for `envbatch._vector.infos.batch`."""

from envbatch._vector.infos import batch as batch_infos

__all__ = ["batch_infos"]
