"""The pieces of Markdown that the reference pages are made of."""

from collections.abc import Iterable, Iterator

Blocks = Iterator[str]
"""A page's headings, paragraphs and tables, in order."""


def table(headings: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [f"| {headings} |", "|---" * (headings.count("|") + 1) + "|"]
    lines += ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
    return "\n".join(lines)


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))
