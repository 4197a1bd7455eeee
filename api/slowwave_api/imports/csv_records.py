"""Streams the rows of CSV or TSV, each under the header's names."""

import csv
from collections.abc import Iterator
from itertools import islice
from typing import IO, NamedTuple

from slowwave_api.imports import fields
from slowwave_api.imports.items import Bad, Record, Skipped
from slowwave_api.imports.json_records import RECORD_CHARS
from slowwave_worker.errors import Invalid

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30
LONGEST_HEADER_CHARS = 10_000
DATABASE_NULLS = ("NULL", "\\N")


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]


def read(text: IO[str], found: Header, name: str) -> Iterator[Record | Bad | Skipped]:
    header_line, separator, header = found
    names = [*map(fields.plain_name, header)]
    used = fields.columns_read(names)
    if repeated := sorted(column for column in used if names.count(column) > 1):
        raise Invalid(None, f"{name} has two columns called {repeated[0]}: rename one")
    for position, cells in _rows(text, separator, header_line):
        if isinstance(cells, csv.Error):
            yield Bad(position, f"is not valid CSV ({cells}): look for a stray or unclosed quote")
        elif "".join(cells[len(header) :]).strip():
            cause = f"has more cells than the header: put quotes around text with {separator!r}"
            yield Bad(position, cause)
        elif cells != header and "".join(cells).strip():
            filled = {
                column: cell.strip()
                for column, cell in zip(names, cells, strict=False)
                if cell.strip() and cell not in DATABASE_NULLS
            }
            for column in filled.keys() - used:
                yield Skipped(f"cells of the column {column or '(unnamed)'}")
            yield Record(position, {column: filled.get(column, "") for column in used})


def find_header(text: IO[str]) -> Header | None:
    """The first line that names the columns, which also shows what separates them."""
    lines = iter(lambda: text.readline(LONGEST_HEADER_CHARS), "")
    for number, line in enumerate(islice(lines, HEADER_WITHIN_LINES), 1):
        splits = {each: next(csv.reader([line], delimiter=each)) for each in SEPARATORS}
        for separator, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            if fields.columns_read([*map(fields.plain_name, cells)]):
                return Header(number, separator, cells)
    return None


def _rows(text: IO[str], separator: str, line: int) -> Iterator[tuple[str, list[str] | csv.Error]]:
    csv.field_size_limit(RECORD_CHARS)
    lines = iter(lambda: text.readline(RECORD_CHARS + 1), "")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first = line + reader.line_num + 1
        cells: list[str] | csv.Error
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cells = error
        last = line + reader.line_num
        yield f"line {first}" if first == last else f"lines {first}-{last}", cells
