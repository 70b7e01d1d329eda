"""Values as the actions that assemble text write them: Join, Table and AppendToStringVariable."""

from tickwork.expressions.content import is_envelope
from tickwork.expressions.values import to_json, to_text
from tickwork.jsontext import Json, Numeral


def verbatim_text(value: Json) -> str:
    """As `string()` writes it, except that a number keeps the digits that it came with: `19.90`, not `19.9`."""
    if isinstance(value, Numeral | list | dict) and not is_envelope(value):
        return to_json(value, verbatim=True)
    return to_text(value)
