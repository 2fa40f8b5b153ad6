"""Where the chips of a Timepix3 detector lie."""

from collections.abc import Mapping, Sequence

from shoal._arguments import choice, integer

Layout = str | Mapping[int, Sequence[int]]
Place = tuple[int, int, int, int, bool]  # as shoal_tpx3_place

_INT32_MAX = 2**31 - 1
_FIELDS = ("x", "y", "rotation", "mirrored")


def _quad(offset: int) -> dict[int, Sequence[int]]:
    return {3: (0, 0), 0: (offset, 0), 2: (0, offset, 180), 1: (offset, offset, 180)}


NAMED_LAYOUTS = {"quad": _quad(256), "quad260": _quad(260)}


def _int32(name: str, value: object) -> int:
    """The library refuses what is clipped here."""
    return max(-_INT32_MAX, min(integer(name, value), _INT32_MAX))


def _place(chip: object, given: Sequence[int]) -> Place:
    if not hasattr(given, "__len__") or not 2 <= len(given) <= len(_FIELDS):
        raise ValueError(
            f"chip {chip} of the layout is at {given!r}; "
            "its place must be (x, y), (x, y, rotation) or (x, y, rotation, mirrored)"
        )
    x, y, rotation, mirrored = [*given, 0, False][: len(_FIELDS)]
    return (
        _int32("a chip of the layout", chip),
        _int32(f"x of chip {chip}", x),
        _int32(f"y of chip {chip}", y),
        _int32(f"the rotation of chip {chip}", rotation),
        bool(choice(f"mirrored of chip {chip}", mirrored, (False, True))),
    )


def places_of(layout: Layout | None) -> list[Place]:
    if layout is None:
        return []
    if isinstance(layout, str):
        choice("layout", layout, [*NAMED_LAYOUTS])
        layout = NAMED_LAYOUTS[layout]
    if not isinstance(layout, Mapping):
        raise TypeError(f"layout is {layout!r}; it must be a name, or a dict of each chip's place")
    if not layout:
        raise ValueError("the layout has no chips")
    return [_place(chip, given) for chip, given in layout.items()]
