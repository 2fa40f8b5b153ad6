"""HDF5: one dataset, or a group of equally long ones, as a table."""

import shutil
from pathlib import Path, PurePosixPath

from shoal._files.array_table import ArrayTable
from shoal._files.support import blamed_on, library
from shoal._files.tables import Table, Values, unused_name

SUFFIXES = (".h5", ".hdf5", ".hdf")


def read_hdf5(path: Path, dataset: str | None) -> Table:
    h5py = library("h5py", path)
    with blamed_on(f"{path} is not a whole HDF5 file"):
        file = h5py.File(path)
    with file:
        everything: list[str] = []
        file.visit(everything.append)
        arrays = [name for name in everything if getattr(file[name], "shape", None)]
        name = dataset or (arrays[0] if len(arrays) == 1 else "/")
        chosen = file.get(name)
        members = {
            key: member
            for key, member in (chosen.items() if isinstance(chosen, h5py.Group) else ())
            if getattr(member, "shape", None)
        }
        if getattr(chosen, "shape", None):
            table, folder = ArrayTable(path, chosen[()]), chosen.parent.name
        elif len({len(member) for member in members.values()}) == 1:
            table = ArrayTable(path, {key: member[()] for key, member in members.items()})
            folder = chosen.name
        else:
            raise ValueError(
                f"choose a table with --dataset; {path} has: {', '.join(arrays) or 'none'}"
            )
        taken = [chosen, *members.values()]
        has_attributes = any(own.attrs for own in (file, *taken))
        others = [name for name in arrays if file[name] not in taken]
        table.extras = [f"the dataset {name}" for name in others] + [
            "the attributes"
        ] * has_attributes
        table.original = PurePosixPath(folder)
    return table


def write_hdf5(table: Table, added: dict[str, Values], path: Path) -> None:
    """An HDF5 file gains datasets beside the one that was read. Any other becomes one a column."""
    h5py, folder = library("h5py", path.name), table.original
    columns = list(added.items())
    if isinstance(folder, PurePosixPath):
        shutil.copyfile(table.path, path)
    else:
        folder, columns = "/", [*zip(table.names, table.as_arrays(), strict=True), *columns]
    with h5py.File(path, "a", track_order=True) as file:
        for name, values in columns:
            is_text = values.dtype.kind not in "biufcS"
            stored = values.astype(str).astype(h5py.string_dtype()) if is_text else values
            file[str(folder)][unused_name(name.replace("/", "_"), list(file[str(folder)]))] = stored
