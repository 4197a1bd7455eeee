"""Secrets in a column that is headed with a secret's name: CSV, TSV, Markdown and SQL."""

import re
from collections.abc import Iterator

from slowwave_worker.language.redaction.labels import Kind, kind_of_field
from slowwave_worker.language.redaction.spans import Span, Text
from slowwave_worker.language.redaction.values import Evidence, is_secret

LINE = re.compile(r"[^\r\n]+")
# Two or more short names, and nothing else. A sentence has a space after its commas.
HEADER = re.compile(
    r"""\|?[ ]*+"?[^\W\d][\w -]{0,40}+"?(?:(?:[,;](?![ ])|[\t|][ ]*+)"?[\w -]{1,40}+"?)++\|?"""
)
RULE = re.compile(r"\r?\n[| :]{0,4}-")  # under a Markdown table's header
CELLS = {
    delimiter: re.compile(rf'(?:^|(?<=[{delimiter}]))[ ]*+(?:"([^"]*+)"|([^{delimiter}]*+))')
    for delimiter in "|\t;,"
}
MAX_CELL_CHARS = 512
CUES = ("pass", "pw", "secret", "key", "token", "pin", "cvv")
INSERT = re.compile(r"\(([^()]{1,1000}+)\)\s{0,9}values\s{0,9}(?=\()")
SQL_CELL = re.compile(r"\s*+(?:'((?:[^']|'')*+)'|(?:[^,()']++|\([^()]*+\))++)\s*+[,)]")
SQL_ROW = re.compile(r"[,\s]{0,24}\(")


def find(text: Text) -> Iterator[Span]:
    if "insert into" in text.lower:
        yield from _in_inserts(text)
    if "\n" in text.written and text.mentions(CUES):
        yield from _in_lines(text)


def _in_inserts(text: Text) -> Iterator[Span]:
    position = 0
    while insert := INSERT.search(text.lower, position):
        columns = [kind_of_field(name.strip(' \n"`[]')) for name in insert[1].split(",")]
        position = insert.end()
        while row := SQL_ROW.match(text.written, position):
            position = row.end()
            for kind in columns:
                if not (cell := SQL_CELL.match(text.written, position, position + MAX_CELL_CHARS)):
                    break
                position = cell.end()
                if kind and cell[1] and is_secret(cell[1], kind, Evidence.CERTAIN):
                    yield cell.span(1)


def _in_lines(text: Text) -> Iterator[Span]:
    delimiter = ""
    columns: list[Kind | None] = []
    for line in LINE.finditer(text.written):
        if any(columns) and len(cells := _cells(line, delimiter)) == len(columns):
            # Markdown tables mostly compare things, and their cells are prose.
            evidence = Evidence.STATED if delimiter == "|" else Evidence.CERTAIN
            for (start, end), kind in zip(cells, columns, strict=True):
                cell = text.written[start:end]
                if kind and " " not in cell and is_secret(cell, kind, evidence):
                    yield start, end
        elif HEADER.fullmatch(line[0]) and (
            "|" not in line[0] or RULE.match(text.written, line.end())
        ):
            delimiter = next(mark for mark in CELLS if mark in line[0])
            names = (text.written[start:end] for start, end in _cells(line, delimiter))
            columns = [kind_of_field(name) for name in names]
        else:
            columns = []


def _cells(line: re.Match[str], delimiter: str) -> list[Span]:
    spans = []
    for cell in CELLS[delimiter].finditer(line[0]):
        group = cell.lastindex or 0
        start = line.start() + cell.start(group)
        spans.append((start, start + len(cell[group].rstrip())))
    return spans
