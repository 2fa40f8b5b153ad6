"""A Parquet file with more columns. DuckDB would change its types and lose its metadata."""

from pathlib import Path

from shoal._files.tables import Values

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}  # as the file names them, and as pyarrow does


def extend_parquet(source: Path, added: dict[str, Values], path: Path) -> None:
    """A row group at a time, with the schema, the metadata and the codec that it had."""
    import pyarrow as pa
    from pyarrow import parquet

    with parquet.ParquetFile(source) as file:
        schema, stored = file.schema_arrow, file.metadata
        for name, values in added.items():
            schema = schema.append(pa.field(name, pa.from_numpy_dtype(values.dtype)))
        codec = stored.row_group(0).column(0).compression if stored.num_row_groups else "SNAPPY"
        with parquet.ParquetWriter(
            path,
            schema,
            compression=_CODECS.get(codec, codec),
            use_deprecated_int96_timestamps=any(
                own.physical_type == "INT96" for own in file.schema
            ),
        ) as writer:
            first = 0
            for group in map(file.read_row_group, range(stored.num_row_groups)):
                more = [pa.array(values[first : first + len(group)]) for values in added.values()]
                writer.write_table(pa.Table.from_arrays([*group.columns, *more], schema=schema))
                first += len(group)
