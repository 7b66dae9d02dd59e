"""Tables as programs write them and as spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sptx_annotate.errors import InputError
from sptx_annotate.files import text_lines

_SEPARATORS = "\t,;| "
_TITLE_LINES = 50
_MISSING = {"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"}


def column_key(name: str) -> str:
    """One spelling for `Adipose - Subcutaneous` and `adipose_subcutaneous`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


@dataclass(slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def has(self, column: str) -> bool:
        return self[column].lower() not in _MISSING

    def number(self, column: str, low: float = -math.inf, high: float = math.inf) -> float:
        text = self[column].replace("−", "-")
        if grouped := re.fullmatch(r"\d{1,3}(?:([,.\s'])\d{3})+(?!\1)[.,]\d+", text):
            text = text.replace(grouped[1], "")
        elif high > 1 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.fault(f"the comma in {text} may group thousands or mark decimals")
        try:
            value = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and low <= value <= high):
            limits = f" from {low:g} to {high:g}" if math.isfinite(low + high) else ""
            raise self.fault(f"{column} is '{text[:30]}', not a number{limits}")
        return value

    def integer(self, column: str) -> int:
        text = self[column]
        if re.fullmatch(r"\d{1,3}([,. '\xa0\u202f])\d{3}(\1\d{3})*", text):
            text = re.sub(r"\D", "", text)
        if not (whole := re.fullmatch(r"(\d+)([.,]0+)?", text)):
            raise self.fault(f"{column} is '{text[:30]}', not a whole number")
        return int(whole[1])

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}. Correct the row.")


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[Row]:
    """The rows under the first line that names the required columns, whatever separates them."""
    lines = text_lines(path)
    for _, line in islice(lines, _TITLE_LINES):
        for separator in _SEPARATORS:
            keys = [column_key(cell) for cell in _cells(line, separator)]
            names = [(aliases or {}).get(key, key) for key in keys]
            if set(required) <= set(names):
                return _rows(path, lines, separator, names)
    raise InputError(f"{path} has no header line with the columns {', '.join(required)}. Add one.")


def _rows(
    path: Path, lines: Iterator[tuple[int, str]], separator: str, names: list[str]
) -> Iterator[Row]:
    for number, line in lines:
        cells = _cells(line, separator)
        if any(cells) and not cells[0].startswith("#"):
            # Reversed, so that the first of two columns with one name counts.
            row = Row(path, number, dict(reversed(list(zip(names, cells, strict=False)))))
            if any(cells[len(names) :]):
                raise row.fault(f"{len(cells)} cells, but the header has {len(names)}")
            yield row


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return [cell.strip() for cell in line.split(None if separator == " " else separator)]
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]
