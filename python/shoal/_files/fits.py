"""FITS tables and the units of their columns, through astropy."""

import io
import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from shoal._files.array_table import ArrayTable, as_native, as_records
from shoal._files.records import with_columns
from shoal._files.sql_table import with_nan
from shoal._files.support import blamed_on, library, telling_warnings
from shoal._files.tables import Table, Values, unused_name

SUFFIXES = (".fits", ".fit", ".fts", ".fits.gz", ".fit.gz")
_BLOCK_BYTES = 2880
_SPELLINGS = {"degrees": "deg", "degree": "deg", "deg": "deg", "radians": "rad", "days": "d"}


def unit_named(text: str) -> Any:
    """One that astropy does not know, such as Mpc/h, converts only to itself."""
    units = library("astropy.units", f"the unit {text}")
    if text.replace(" ", "").endswith(("/h", "h-1", "h**-1")) and "m/h" not in text:
        return units.UnrecognizedUnit(text)  # Hubble's h, which astropy would take for an hour
    with units.imperial.enable():
        return units.Unit(_SPELLINGS.get(text.lower(), text), parse_strict="silent")


def factor_between(given: str, wanted: str) -> float | None:
    """None if the one unit does not convert to the other."""
    try:
        return 1.0 if given == wanted else float(unit_named(given).to(unit_named(wanted)))
    except (ValueError, TypeError):
        return None


class FitsTable(ArrayTable):
    """Its `original` is the number of its HDU."""

    def seconds_in(self, column: int) -> Fraction | None:
        factor = factor_between(self.units[column], "s") if column in self.units else None
        return None if factor is None else Fraction(f"{factor:.15g}")


def _chosen_hdu(hdus: Any, path: Path, wanted: str | None) -> int:
    fits = library("astropy.io.fits", path)
    kinds = (fits.BinTableHDU, fits.TableHDU)
    tables = {k: own.name for k, own in enumerate(hdus) if isinstance(own, kinds)}
    found = [
        k for k, name in tables.items() if not wanted or wanted.upper() in (name.upper(), str(k))
    ]
    if len(found) == 1:
        return found[0]
    if not tables:
        raise ValueError(f"{path} has no table")
    listed = ", ".join(f"{k} ({name})" if name else str(k) for k, name in tables.items())
    raise ValueError(f"choose a table with --dataset; {path} has: {listed}")


def _as_array(column: Any) -> Values:
    values = column.data
    if values.dtype.kind in "SU":
        return np.char.rstrip(np.ma.filled(values, ""))
    if values.dtype.kind == "O":  # arrays of varying length
        return np.array([str(np.asarray(own).tolist()) for own in values], object)
    values = np.ma.filled(values, np.nan) if values.dtype.kind == "f" else with_nan(values)
    return values.reshape(len(values), np.prod(values.shape[1:])) if values.ndim > 2 else values


def read_fits(path: Path, dataset: str | None) -> Table:
    fits, tables = library("astropy.io.fits", path), library("astropy.table", path)
    problem = f"{path} is not a whole FITS file"
    with path.open("rb") as file, telling_warnings(path):
        warnings.filterwarnings("error", "File may have been truncated")
        with blamed_on(problem):
            hdus = fits.open(file, memmap=False, lazy_load_hdus=False)
        number = _chosen_hdu(hdus, path, dataset)
        with blamed_on(problem):
            read = tables.Table.read(hdus[number], unit_parse_strict="silent")
            arrays = {name: _as_array(read[name]) for name in read.colnames}
        stated = {own.name: (own.unit or "").strip() for own in hdus[number].columns}
    table = FitsTable(path, arrays)
    widths = [int(np.prod(values.shape[1:])) for values in arrays.values()]
    units = np.repeat([stated.get(name, "") for name in arrays], widths).tolist()
    table.units = {column: unit for column, unit in enumerate(units) if unit}
    table.original = number
    table.extras = [f"the HDU {k}" for k, own in enumerate(hdus) if k != number and own.size]
    return table


def _as_column(name: str, values: Values) -> Values:
    if values.dtype == np.int8:  # which astropy would write as logical
        return values.astype(np.int16)
    if values.dtype == object and any(isinstance(own, np.ndarray) for own in values):
        if len({np.shape(own) for own in values}) > 1:
            raise ValueError(f"the lists of the column {name} are not equally long")
        return np.stack([*map(with_nan, values)])
    if values.dtype == object and any(isinstance(own, (bytes, bytearray)) for own in values):
        return np.array([own.hex() if own else "" for own in values], bytes)  # such as geometry
    if (values := as_native(values)).dtype != object:
        return values
    if not all(map(str.isascii, values)):
        raise ValueError(f"FITS holds only ASCII text, which the column {name} is not")
    return values.astype(bytes)


def _as_hdu(columns: list[tuple[str, Values]], path: Path) -> Any:
    named: dict[str, Values] = {}
    for name, values in columns:
        named[unused_name(name, [*named])] = _as_column(name, values)
    return library("astropy.io.fits", path).table_to_hdu(
        library("astropy.table", path).Table(named)
    )


def _widened(old: Any, added: dict[str, Values], path: Path) -> Any:
    """Row by row as bytes, since astropy's from_columns rounds unsigned 64-bit integers."""
    fits = library("astropy.io.fits", path)
    if isinstance(old, fits.TableHDU):  # whose text could not hold all digits of a new column
        whole = library("astropy.table", path).Table.read(old, unit_parse_strict="silent")
        old = fits.table_to_hdu(whole)
    old.writeto(stored := io.BytesIO(), output_verify="ignore")
    with fits.open(io.BytesIO(stored.getvalue())) as hdus:
        header, start = hdus[1].header.copy(), hdus.fileinfo(1)["datLoc"]
    data, size = stored.getbuffer()[start:], header["NAXIS1"] * header["NAXIS2"]
    records = as_records([*added], [*added.values()])
    rows = with_columns(np.frombuffer(data[:size], f"V{header['NAXIS1']}"), records, ">")
    for column in _as_hdu([*added.items()], path).columns:
        header["TFIELDS"] += 1
        header[f"TTYPE{header['TFIELDS']}"] = column.name
        header[f"TFORM{header['TFIELDS']}"] = str(column.format)
    header["NAXIS1"] += records.itemsize
    if "THEAP" in header:
        header["THEAP"] += len(rows) - size
    rows += data[size : size + header["PCOUNT"]]
    padding = bytes(-len(rows) % _BLOCK_BYTES)
    heads = fits.PrimaryHDU().header.tostring() + header.tostring()
    return fits.open(io.BytesIO(heads.encode() + rows + padding))[1]


def write_fits(table: Table, added: dict[str, Values], path: Path) -> None:
    """A FITS file keeps its headers and its other HDUs."""
    fits = library("astropy.io.fits", path.name)
    with telling_warnings("FITS"):
        if not isinstance(table, FitsTable):
            hdu = _as_hdu([*zip(table.names, table.as_arrays(), strict=True), *added.items()], path)
            for column, unit in table.units.items():
                hdu.columns[column].unit = unit
            hdu.writeto(path)
            return
        with fits.open(table.path, lazy_load_hdus=False) as hdus:
            hdus[table.original] = _widened(hdus[table.original], added, path)
            has_sums = any("CHECKSUM" in own.header for own in hdus)
            hdus.writeto(path, output_verify="warn", checksum=has_sums)
