"""The connected groups in points, detector cells and graphs: the same on every CPU and GPU."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from shoal import _native

if _TYPE_CHECKING:
    from shoal._api import *  # noqa: F403

__version__ = _native.version()


def _load_api() -> None:
    """Put off until a name is used, since it takes as long as all the rest of `shoal --help`."""
    api = _import_module("shoal._api")
    globals().update({name: getattr(api, name) for name in [*api.__all__, "__all__"]})


def __getattr__(name: str) -> object:
    if name in ("dask", "mpi", "sklearn"):  # these have optional dependencies
        return _import_module(f"shoal.{name}")
    if name == "__all__" or not name.startswith("_"):
        _load_api()
    if name not in globals():
        raise AttributeError(f"module 'shoal' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    _load_api()
    return list(globals())
