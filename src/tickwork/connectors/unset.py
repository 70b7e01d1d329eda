"""The error for a missing setting, worded the same at deploy time and at run time."""

import json
import re

from tickwork.definition.codes import Code
from tickwork.errors import TickworkError


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)


def unset(code: Code, cause: str, table: str, name: str, value: str) -> TickworkError:
    """The fix is one line, to be pasted. Without a `table` it belongs at the top of the file."""
    place = f"under [{table}] in" if table else "at the top of"
    return TickworkError(
        f"{cause} Add this {place} the --settings file: {toml_key(name)} = {value}", code.name
    )
