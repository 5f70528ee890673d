"""A folder of Parquet files as one table, in the order of their paths."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds

from tailwise.files import limits
from tailwise.files.columnar import as_table, block_rows
from tailwise.files.table import Table
from tailwise.runtime.errors import InputError
from tailwise.utils.notes import Notes

_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


def read_folder(folder: Path, cells: int, whole: bool, notes: Notes) -> Iterator[Table]:
    """A table for each block of about so many `cells`, or one for the `whole`. A folder `year=2024` gives a column."""
    for log, kind in _LOGS.items():
        if (folder / log).exists():
            raise InputError(
                f"{folder.name!r} is a {kind} table, whose files also hold deleted rows. Export it, or pass a frame."
            )
    with _as_input_error(folder):
        return _tables(folder, _dataset(folder.resolve(), notes), cells, whole)


def _tables(folder: Path, dataset: ds.Dataset, cells: int, whole: bool) -> Iterator[Table]:
    with _as_input_error(folder):
        if whole:
            limits.check_shape(dataset.count_rows(), len(dataset.schema))
            limits.check_bytes(sum(at.total_byte_size for file in dataset.get_fragments() for at in file.row_groups))
            yield as_table(dataset.to_table())
            return
        rows = block_rows(cells, len(dataset.schema))
        for file in dataset.get_fragments():
            for batch in file.to_batches(dataset.schema, batch_size=rows, batch_readahead=1):
                yield as_table(pa.table(batch))


@contextlib.contextmanager
def _as_input_error(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"The rows of {folder.name!r} cannot be read: {str(error).rstrip('.')}. A folder must hold only Parquet "
            "files, and each column cells of one type."
        ) from error


def _dataset(folder: Path, notes: Notes) -> ds.Dataset:
    """With the columns of all files. Left to itself, Arrow would take those of the first."""
    files = sorted(ds.dataset(folder, pa.schema([])).files)
    if not files:
        raise InputError(f"The folder {folder.name!r} holds no Parquet file. Give the path of a file.")
    schemas = [ds.dataset(file).schema for file in files]
    plain = [pa.schema(map(_widened, schema)) for schema in schemas]
    fields = {at.name: at for at in pa.unify_schemas(plain, promote_options="permissive")}
    fields = {name: at for name, at in fields.items() if not name.startswith("__index_level_")}
    everywhere = set.intersection(*(set(schema.names) for schema in schemas))
    for name in (name for name in fields if name not in everywhere):
        notes.about(name, "Some files of the folder lack {}, so their rows have gaps there.")
    for index in (at for schema in schemas for at in (schema.pandas_metadata or {}).get("index_columns", ())):
        if isinstance(index, dict) and index["name"] is not None and index["name"] not in fields:
            notes.about(str(index["name"]), "Skipped the index {}, which the files do not store as a column.")
    keys = [fields.setdefault(name, pa.field(name, kind)) for name, kind in _keys(folder, files).items()]
    partitioning = ds.HivePartitioning(pa.schema(keys))
    return ds.dataset(files, pa.schema(fields.values()), partitioning=partitioning, partition_base_dir=str(folder))


def _widened(field: pa.Field) -> pa.Field:
    """pandas gives a category's codes the narrowest type that fits the one file."""
    is_coded = pa.types.is_dictionary(field.type)
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type)) if is_coded else field.with_nullable(True)


def _keys(folder: Path, files: list[str]) -> dict[str, pa.DataType]:
    """The names in folders such as `year=2024`. As in a text file, 007 is a code."""
    kinds: dict[str, pa.DataType] = {}
    for part in {part: None for file in files for part in Path(file).relative_to(folder).parent.parts if "=" in part}:
        name, _, value = part.partition("=")
        is_number = re.fullmatch(r"-?(0|[1-9]\d{0,14})|__HIVE_DEFAULT_PARTITION__", value)
        kinds[unquote(name)] = kinds.get(unquote(name), pa.int64()) if is_number else pa.string()
    return kinds
