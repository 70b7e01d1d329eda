"""What one call of a Python step prints. Each line goes to the server's log, and into the text that the run keeps.

Half of the limit is for the first lines, which are logged as they come. The other half is for the last lines,
which are logged when the call ends.
"""

import logging
import re
from collections.abc import Mapping, Sequence

from tickwork import limits
from tickwork.interpreter.secrecy import scrubbed
from tickwork.workers.python_step import storable

_HALF = limits.PYTHON_LOG_CHARS // 2
_LEAST_LINE_CHARS = 32
"""A shorter line counts as this long, which bounds the number of log records."""
_LINE_CHARS = 4000
_MARGIN = 1000
"""How far past the cut of a long line secrets are searched for, so that the cut leaves no part of one."""
_LEVEL = re.compile(r"(DEBUG|INFO|WARNING|ERROR|CRITICAL):")
"""How `logging` begins a line."""
_WITHHELD = "What the function printed is withheld, because it may quote secure data."

log = logging.getLogger("tickwork.python")
log.addHandler(logging.NullHandler())  # `tickwork run` prints the run, which has these lines already.


class Output:
    def __init__(self, origin: Mapping[str, str], secrets: Sequence[str], *, withheld: bool) -> None:
        """`origin` has the workflow, run and action, as fields for the log records."""
        self._origin = origin
        self._secrets = [storable(line) for secret in secrets for line in secret.splitlines()]
        self._withheld = withheld
        self._lines: list[str] = []
        self._room = _HALF
        self._unlogged = b""
        self._dropped = False

    def write(self, data: bytes) -> None:
        if self._withheld:
            if data and not self._lines:
                self._add(_WITHHELD)
            return
        rest = self._unlogged + data
        while self._room > 0 and b"\n" in rest:
            line, _, rest = rest.partition(b"\n")
            self._room -= max(len(self._add_printed(line)), _LEAST_LINE_CHARS)
        if self._room > 0:
            rest = rest[: _LINE_CHARS + _MARGIN]
        elif len(rest) > _HALF:
            # From the start of a line, since the end of a secret would not be recognised.
            start = rest.rfind(b"\n", 0, len(rest) - _HALF) + 1
            first, newline, others = rest[start:].partition(b"\n")
            rest = first[: _LINE_CHARS + _MARGIN] + newline + others
            self._dropped |= start > 0
        self._unlogged = rest

    def finish(self, traceback: str = "") -> str | None:
        """Log what remains, and give the text for the run."""
        lines = self._unlogged.removesuffix(b"\n").split(b"\n") if self._unlogged else []
        room, kept = _HALF, 0
        for line in reversed(lines):
            if (room := room - max(min(len(line), _LINE_CHARS), _LEAST_LINE_CHARS)) < 0:
                break
            kept += 1
        if self._dropped or kept < len(lines):
            self._add(f"[Lines are left out here: the limit is {limits.PYTHON_LOG_CHARS:,} characters.]")
        for line in lines[len(lines) - kept :]:
            self._add_printed(line)
        self._unlogged = b""
        if traceback:
            self._add("\n".join(map(self._scrubbed, traceback.splitlines())), logging.ERROR)
        return "\n".join(self._lines) if self._lines else None

    def _add_printed(self, line: bytes) -> str:
        text = self._scrubbed(storable(line[: _LINE_CHARS + _MARGIN].decode(errors="replace").rstrip("\r")))
        if len(line) >= _LINE_CHARS + _MARGIN:
            text = f"{text[:-_MARGIN]}..."
        level = _LEVEL.match(text)
        self._add(text, max(logging.INFO, getattr(logging, level[1])) if level else logging.INFO)
        return text

    def _scrubbed(self, line: str) -> str:
        return scrubbed(line, self._secrets) if self._secrets else line

    def _add(self, text: str, level: int = logging.INFO) -> None:
        self._lines.append(text)
        log.log(level, "%s", text, extra={"step_origin": self._origin})
