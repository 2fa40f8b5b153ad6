"""Tables of results, as data frames take them."""

from collections.abc import Mapping

from shoal._arrays import Array, HostArray, library_of
from shoal._units import unit_of

_MEMBER_LISTS = {"offsets", "members"}


def flatten(table: Mapping[str, Array]) -> dict[str, HostArray]:
    """A summary or cell measurements as 1-D NumPy columns, ready for pandas, polars or Arrow.

    `centroid`, of shape (n, 2), becomes `centroid_0` and `centroid_1`, and `axes` becomes
    `axes_0_0` and so on. GPU arrays are copied to the host, and quantities keep their units. The
    member lists are left out, since they do not have one value for each cluster.
    """
    import numpy as np

    if not isinstance(table, Mapping):
        raise TypeError(
            f"table is a {type(table).__name__}; it must be a dict of columns, such as the result "
            "of summarize or the measurements of cluster_cells"
        )
    left_out = _MEMBER_LISTS if table.keys() >= _MEMBER_LISTS else set()
    flat: dict[str, HostArray] = {}
    for name, values in table.items():
        if name in left_out:
            continue
        array = library_of(values).on_host(values) if unit_of(values) is None else values
        if array.ndim == 0:
            raise ValueError(f"{name} is a single value, and not a column")
        first = next(iter(flat.values()), array)
        if len(array) != len(first):
            raise ValueError(f"{name} has {len(array)} rows, but those before it {len(first)}")
        for place in np.ndindex(array.shape[1:]):
            own = "_".join(map(str, (name, *place)))
            if own in flat:
                raise ValueError(f"two columns would be named {own}")
            flat[own] = array[(slice(None), *place)].copy() if place else array
    return flat
