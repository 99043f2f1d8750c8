"""Tables in JSON: records, one to a line or in a list, and the layouts that pandas writes."""

import json
import re
from itertools import chain
from typing import Any

from chaining.errors import InputError
from chaining.logs.tables.cells import column_of
from chaining.logs.tables.columns import InputTable
from chaining.logs.tables.header import Select

# A text in JSON holds no line end, so this is found only between two records.
BETWEEN_RECORDS = re.compile(r"\}(?=[ \t]*\n\s*\{)")


def read(text: str, select: Select) -> InputTable:
    try:
        documents = json.loads(f"[{BETWEEN_RECORDS.sub('},', text)}]")
    except json.JSONDecodeError as error:
        line = text.split("\n")[error.lineno - 1][max(error.colno - 40, 0) :]
        raise InputError(
            f"line {error.lineno} is cut off or is not JSON ({error.msg}): {line[:80]!r}"
        ) from None
    records = _records(documents[0]) if len(documents) == 1 else documents
    if not set(map(type, records)) <= {dict}:
        raise InputError("a table in JSON is a list of objects, one for each row, and this is not")
    names = list(dict.fromkeys(chain.from_iterable(records)))
    selected = {key: names[position] for key, position in select(names).items()}
    columns = {key: column_of([row.get(name) for row in records]) for key, name in selected.items()}
    return InputTable.of(columns, typed=False)


def _records(document: Any) -> list[Any]:
    """The rows of a whole document."""
    match document:
        case list():
            return document
        case {"columns": list(names), "data": list(rows)} if _are_all(list, rows):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        case {"schema": {"primaryKey": ["index"]}, "data": list(rows)} if _are_all(dict, rows):
            return [{key: row[key] for key in row if key != "index"} for row in rows]
        case {"schema": dict(), "data": list(rows)}:
            return rows
        case dict() if _are_all(dict, document.values()):
            rows = list(dict.fromkeys(chain.from_iterable(document.values())))
            if all(map(str.isdigit, document)) and not all(map(str.isdigit, rows)):
                return list(document.values())
            return [{name: column.get(row) for name, column in document.items()} for row in rows]
        case dict() if _are_all(list, document.values()):
            rows = list(zip(*document.values(), strict=True))
            return [dict(zip(document, row, strict=True)) for row in rows]
    return [document]


def _are_all(kind: type, values: Any) -> bool:
    return set(map(type, values)) == {kind}
