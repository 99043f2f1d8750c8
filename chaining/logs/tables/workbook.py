"""The table in an Excel workbook."""

import zipfile
from pathlib import Path
from typing import Any

from chaining.errors import InputError
from chaining.logs.limits import BYTES_PER_CHARACTER, check_size
from chaining.logs.reading import damage_reported
from chaining.logs.tables.cells import column_of
from chaining.logs.tables.columns import InputTable
from chaining.logs.tables.header import HEADER_LINES, WantedColumns


def read(path: Path, wanted: WantedColumns) -> InputTable:
    """The one sheet that has the most of the expected columns."""
    sheets = _sheets(path)
    scores = {
        name: [wanted.header_score(_as_header(row)) for row in rows[:HEADER_LINES]]
        for name, rows in sheets.items()
        if rows
    }
    if not scores:
        raise InputError(f"{path} has no rows")
    best = max(scores, key=lambda name: max(scores[name]))
    header = scores[best].index(max(scores[best]))
    selected = wanted.select(_as_header(sheets[best][header]))
    if len(alike := [name for name in scores if max(scores[name])[0] == max(scores[best])[0]]) > 1:
        raise InputError(
            f"the sheets {', '.join(map(repr, alike))} of {path} each hold such a table; join "
            "them, or save the one that you mean on its own"
        )
    rows = [[None if cell == "" else cell for cell in row] for row in sheets[best][header + 1 :]]
    columns = {key: column_of([row[at] for row in rows]) for key, at in selected.items()}
    return InputTable.of(columns, first_row=header + 2, typed=False)


def _sheets(path: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    with damage_reported(path, "a workbook"):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(item.file_size for item in archive.infolist())
        check_size(BYTES_PER_CHARACTER * unpacked, f"reading {path}")
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(n, load_merged_cells=True) for n in book.sheet_names)
            return {sheet.name: _unmerged_rows(sheet) for sheet in sheets}


def _unmerged_rows(sheet: Any) -> list[list[Any]]:
    """A cell that is merged downwards fills its rows, as in an index that pandas saved."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_header(row: list[Any]) -> list[str]:
    """A sheet stores the column name 7 as 7.0."""
    return [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row]
