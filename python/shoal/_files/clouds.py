"""Lidar's own formats: LAS, through laspy, and KITTI's sweeps."""

from pathlib import Path

import numpy as np

from shoal._files.array_table import ArrayTable
from shoal._files.records import check_count
from shoal._files.support import blamed_on, library, require, tell
from shoal._files.tables import Table, Values, unnamed


def read_las(path: Path) -> Table:
    laspy = library("laspy", path)
    if path.suffix.lower() == ".laz":
        require("lazrs", path)
    with blamed_on(f"{path} is not a whole LAS file"), laspy.open(path) as file:
        stated, cloud = file.header.point_count, file.read()
        check_count(len(cloud.points), stated)
    names = [
        name.lower() if name in ("X", "Y", "Z") else name
        for name in cloud.point_format.dimension_names
    ]
    table = ArrayTable(path, {name: np.asarray(cloud[name]) for name in names})
    table.original = cloud
    return table


def write_las(table: Table, added: dict[str, Values], path: Path) -> None:
    laspy, cloud = library("laspy", path.name), table.original
    described = [own for vlr in cloud.vlrs.get("ExtraBytesVlr") for own in vlr.extra_bytes_structs]
    cloud.add_extra_dims(
        [laspy.ExtraBytesParams(name, values.dtype) for name, values in added.items()]
    )
    # laspy describes all extra dimensions anew, and forgets such things as their no_data.
    for vlr in cloud.vlrs.get("ExtraBytesVlr"):
        vlr.extra_bytes_structs[: len(described)] = described
    for name, values in added.items():
        cloud[name] = values
    cloud.write(path)


def read_sweep(path: Path, floats: int | None) -> Table:
    """KITTI's, unless `floats` is given. nuScenes calls its sweeps .pcd.bin, and adds the ring."""
    names = ["x", "y", "z", "intensity", *["ring"] * path.name.lower().endswith(".pcd.bin")]
    size = path.stat().st_size
    if floats is None:
        tell(f"each point is taken as float32 {', '.join(names)}; --floats gives another number")
    elif 4 * floats <= size:
        names = [*names, *unnamed(floats)[len(names) :]][:floats]
    if size % (4 * (floats or len(names))):
        raise ValueError(
            f"{path} is not a whole sweep of {floats or len(names)} floats a point; "
            "--floats gives their number"
        )
    return ArrayTable(path, np.fromfile(path, [(name, "<f4") for name in names]))
