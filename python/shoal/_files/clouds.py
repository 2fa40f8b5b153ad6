"""Point clouds, through their fields' libraries: LAS, PCD, PLY and KITTI's."""

from pathlib import Path
from typing import Any

import numpy as np

from shoal._files.array_table import ArrayTable, as_records
from shoal._files.support import blamed_on, library, require
from shoal._files.tables import Table, Values

_PCD_PADDING = "#$%&"  # how pypcd4 renames the fields called _
_PLY_TYPES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}


def _check_count(found: int, stated: int) -> None:
    if found != stated:
        raise ValueError(f"it has {found} of the {stated} points that it states")


def read_las(path: Path) -> Table:
    laspy = library("laspy", path)
    if path.suffix.lower() == ".laz":
        require("lazrs", path)
    with blamed_on(f"{path} is not a whole LAS file"), laspy.open(path) as file:
        stated, cloud = file.header.point_count, file.read()
        _check_count(len(cloud.points), stated)
    names = [
        name.lower() if name in ("X", "Y", "Z") else name
        for name in cloud.point_format.dimension_names
    ]
    table = ArrayTable(path, {name: np.asarray(cloud[name]) for name in names})
    table.original = cloud
    return table


def write_las(table: Table, added: dict[str, Values], path: Path) -> None:
    laspy, cloud = library("laspy", path.name), table.original
    cloud.add_extra_dims(
        [laspy.ExtraBytesParams(name, values.dtype) for name, values in added.items()]
    )
    for name, values in added.items():
        cloud[name] = values
    cloud.write(path)


def _is_packed_colour(metadata: Any, name: str) -> bool:
    """PCL keeps a colour in the bits of a float, and many colours are then NaN."""
    fields = zip(metadata.fields, metadata.type, metadata.size, strict=True)
    return name in ("rgb", "rgba") and (name, "F", 4) in fields


def read_pcd(path: Path) -> Table:
    pypcd4 = library("pypcd4", path)
    with blamed_on(f"{path} is not a whole PCD file"):
        cloud = pypcd4.PointCloud.from_path(path)
        records = np.atleast_1d(cloud.pc_data)
        _check_count(len(records), cloud.metadata.points)
    columns = {
        name: records[name].view("u4") if _is_packed_colour(cloud.metadata, name) else records[name]
        for name in records.dtype.names or ()
        if not name.startswith(_PCD_PADDING)
    }
    table = ArrayTable(path, columns)
    table.original = cloud.metadata
    return table


def _plain_records(table: Table, added: dict[str, Values], kind: str) -> Values:
    """These formats have only numbers, with names of one word."""
    names, columns = [*table.names, *added], [*table.as_arrays(), *added.values()]
    if not table.has_header and len(table.names) == 3:
        names[:3] = "xyz"
    for k, (name, values) in enumerate(zip(names, columns, strict=True)):
        if values.dtype.kind not in "biuf":
            raise ValueError(f"{kind} holds only numbers, which the column {name} is not")
        own = values.dtype.str[1:]
        if own not in _PLY_TYPES and (kind == "PLY" or own[1] != "8"):
            columns[k] = values.astype(np.float64)
            if own[0] in "iu" and (abs(columns[k]) >= 2**53).any():
                raise ValueError(f"{kind} cannot hold the 64-bit values of the column {name}")
    return as_records(["_".join(name.split()) for name in names], columns)


def write_pcd(table: Table, added: dict[str, Values], path: Path) -> None:
    pypcd4, records = library("pypcd4", path.name), _plain_records(table, added, "PCD")
    names = records.dtype.names or ()
    cloud = pypcd4.PointCloud.from_points(
        [records[name] for name in names], names, [records.dtype[name].type for name in names]
    )
    if isinstance(table.original, pypcd4.MetaData):  # an organised cloud stays so
        cloud.metadata.type = tuple(
            "F" if _is_packed_colour(table.original, name) else kind
            for name, kind in zip(names, cloud.metadata.type, strict=True)
        )
        for field in ("width", "height", "viewpoint"):
            setattr(cloud.metadata, field, getattr(table.original, field))
    cloud.save(path)


def read_ply(path: Path) -> Table:
    trimesh = library("trimesh", path)
    with blamed_on(f"{path} is not a whole PLY file"), path.open("rb") as file:
        read = trimesh.exchange.ply.load_ply(file, fix_texture=False, skip_materials=True)
        vertex = read["metadata"]["_ply_raw"]["vertex"]
        columns = {
            name: np.atleast_1d(np.squeeze(vertex["data"][name])) for name in vertex["properties"]
        }
        for values in columns.values():
            _check_count(len(values) if values.dtype.kind != "O" else 0, vertex["length"])
    table = ArrayTable(path, columns)
    table.original = {"faces": read.get("faces")}
    return table


def write_ply(table: Table, added: dict[str, Values], path: Path) -> None:
    """trimesh would write the coordinates as float32."""
    vertices = _plain_records(table, added, "PLY")
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    lines += [f"property {_PLY_TYPES[kind[1:]]} {name}" for name, kind, *_ in vertices.dtype.descr]
    elements = [vertices]
    faces: Any = table.original["faces"] if isinstance(table.original, dict) else None
    if faces is not None:
        lines += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        elements.append(
            np.empty(len(faces), [("count", "u1"), ("corners", "<i4", faces.shape[1:])])
        )
        elements[1]["count"], elements[1]["corners"] = faces.shape[1], faces
    with path.open("wb") as file:
        file.write("\n".join([*lines, "end_header\n"]).encode())
        for element in elements:
            element.tofile(file)


def read_kitti(path: Path) -> Table:
    """nuScenes calls its sweeps .pcd.bin, and adds the ring."""
    names = ["x", "y", "z", "intensity", *["ring"] * path.name.lower().endswith(".pcd.bin")]
    record = np.dtype([(name, "<f4") for name in names])
    if path.stat().st_size % record.itemsize:
        raise ValueError(
            f"{path} is not a whole sweep: its points must be float32 {', '.join(names)}"
        )
    return ArrayTable(path, np.fromfile(path, record))
