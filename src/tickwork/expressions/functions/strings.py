"""Functions on text. Lengths and indexes count UTF-16 code units; searches ignore case."""

from tickwork.expressions.charsets import utf8
from tickwork.expressions.context import ExpressionError
from tickwork.expressions.printing import joined
from tickwork.expressions.sizes import check_text, reserve
from tickwork.expressions.utf16 import lower, paired, units, upper
from tickwork.expressions.values import to_text
from tickwork.jsontext import Json

# .NET's white space. Python's also takes in U+001C to U+001F.
_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def concat(*values: Json) -> str:
    return paired(joined(map(to_text, values)))


def substring(text: str, start: int, length: int | None = None) -> str:
    """Observed: the start must lie inside the text, so even `substring('', 0, 0)` fails."""
    text = units(text)
    end = len(text) if length is None else start + length
    if not 0 <= start <= end <= len(text) or start == len(text):
        wanted = f"Index {start} is" if length is None else f"Index {start} and length {length} are"
        raise ExpressionError(
            f"{wanted} out of range for a string of length {len(text)}. slice() forgives that."
        )
    return paired(text[start:end])


def slice_(text: str, start: int, end: int | None = None) -> str:
    return paired(units(text)[start:end])


def replace(text: str, old: str, new: str) -> str:
    if not old:
        raise ExpressionError("The text that 'replace' looks for must not be empty.")
    if len(new) > len(old):
        check_text(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def split(text: str, separator: str) -> list[str]:
    if not separator:
        return [text]
    reserve(items=text.count(separator), chars=len(text))
    return text.split(separator)


def index_of(text: str, search: str) -> int:
    return _folded(text).find(_folded(search))


def last_index_of(text: str, search: str) -> int:
    """Documented: an empty search is found at the last character, as in .NET Framework."""
    # Not `rfind`, whose time grows with the product of the two lengths.
    return nth_index_of(text, search, -1) if search else max(len(_folded(text)) - 1, 0)


def nth_index_of(text: str, search: str, occurrence: int) -> int:
    """Assumed: occurrences may overlap."""
    if occurrence == 0:
        raise ExpressionError("Occurrences are counted from 1, or from -1 at the end, so 0 names none.")
    text, search = _folded(text), _folded(search)
    if occurrence > 0:
        return _nth(text, search, occurrence)
    from_end = _nth(text[::-1], search[::-1], -occurrence)
    return -1 if from_end < 0 else len(text) - from_end - len(search)


def _nth(text: str, search: str, occurrence: int) -> int:
    index, repeat = -1, ""
    for _ in range(occurrence):
        # In repetitive text only the part past the last match is compared, which keeps this linear.
        if repeat and text.startswith(repeat, index + len(search)):
            index += len(repeat)
            continue
        previous, index = index, text.find(search, index + 1)
        if index < 0:
            break
        repeat = text[previous + len(search) : index + len(search)] if previous >= 0 else ""
    return index


def starts_with(text: str, search: str) -> bool:
    return upper(text[: len(search)]) == upper(search)


def ends_with(text: str, search: str) -> bool:
    return not search or upper(text[-len(search) :]) == upper(search)


def _folded(text: str) -> str:
    return units(upper(text))


def trim(text: str) -> str:
    return text.strip(_SPACES)


def utf8_length(text: str) -> int:
    return len(utf8(text))


def utf16_length(text: str) -> int:
    return len(units(text))


TABLE = {
    "concat": concat,
    "substring": substring,
    "slice": slice_,
    "replace": replace,
    "split": split,
    "indexOf": index_of,
    "lastIndexOf": last_index_of,
    "nthIndexOf": nth_index_of,
    "startsWith": starts_with,
    "endsWith": ends_with,
    "toLower": lower,
    "toUpper": upper,
    "trim": trim,
    "utf8Length": utf8_length,
    "utf16Length": utf16_length,
}
