"""Rows as HTML or CSV, in which a cell's text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from tickwork import allowance, limits
from tickwork.actions.text import verbatim_text
from tickwork.interpreter.execution import ActionError
from tickwork.jsontext import Json

_FORMULA = re.compile(r"\s*+[=@+-]")
"""How the text begins that a spreadsheet runs."""
_AMOUNT = r"[+-][$€£¥]?[.,]?\d[\d.,:' \xa0\u202f]*+(?:e[+-]?\d++)?(?:[%$€£¥]|(?<=\s)[^\W\d_]++)?"
_PHONE_NUMBER = r"\+(?=(?:\D*+\d){7})[\d ()./-]++(?:(?:x|ext\.?) ?\d++)?"
_SIGNED_DATA = re.compile(rf"\s*+(?:{_AMOUNT}|{_PHONE_NUMBER}|\+|-++)\s*+", re.IGNORECASE)
"""Text that only begins like a formula: it can call no function and reach no other program."""
_HTML_ESCAPED = re.compile("[<>&\"'\xa0-\xff\U00010000-\U0010ffff]")
"""What .NET's `WebUtility.HtmlEncode` escapes."""
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", '"': "&quot;"}


class Table(NamedTuple):
    headers: list[str]
    rows: Iterable[list[Json]]


def of_objects(items: list[Json]) -> Table:
    """A column for each property name, in the order first met."""
    if not all(isinstance(item, dict) for item in items):
        raise ActionError("Without 'columns', every item of 'from' must be an object. Add 'columns'.")
    names = list(dict.fromkeys(name for item in items for name in item))
    if len(names) * len(items) > limits.TABLE_CELLS:
        raise ActionError(f"The table is over the limit of {limits.TABLE_CELLS:,} cells.")
    allowance.permit(len(names) * len(items))
    return Table(names, ([item.get(name) for name in names] for item in items))


def as_html(table: Table) -> str:
    head = f"<thead>{_html_row('th', table.headers)}</thead>" if table.headers else ""
    return f"<table>{head}<tbody>{''.join(_html_row('td', row) for row in table.rows)}</tbody></table>"


def _html_row(tag: str, cells: list[Json]) -> str:
    allowance.permit()
    return f"<tr>{''.join(f'<{tag}>{_escaped(cell)}</{tag}>' for cell in cells)}</tr>"


def _escaped(cell: Json) -> str:
    return _HTML_ESCAPED.sub(lambda char: _ENTITIES.get(char[0]) or f"&#{ord(char[0])};", verbatim_text(cell))


def as_csv(table: Table, *, raw: bool) -> str:
    """Unless `raw`, an apostrophe goes before text that a spreadsheet would take for a formula."""
    if not table.headers:
        return ""
    text, cell = io.StringIO(), verbatim_text if raw else _inert
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerow(map(cell, table.headers))
    for row in table.rows:
        allowance.permit()
        writer.writerow(map(cell, row))
    return text.getvalue()


def _inert(cell: Json) -> str:
    text = verbatim_text(cell)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_DATA.fullmatch(text) else text
