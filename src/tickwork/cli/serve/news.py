"""What `serve` has to tell, each kind as a line for people and as fields for programs."""

import json
import logging
from functools import lru_cache
from typing import NamedTuple

from tickwork.cli.output import local_time, plain
from tickwork.instants import SECOND, Duration, Instant, iso
from tickwork.interpreter.model import Reason, Status
from tickwork.jsontext import JsonObject
from tickwork.store.history import HistoryEntry

LONGEST_MESSAGE = 500


class Remark(NamedTuple):
    at: Instant
    text: str
    level: int | None = None
    """That of a log record, which is printed with its time."""

    def line(self) -> str:
        if self.level is None:
            return plain(self.text)
        label = f"{self._level().capitalize()}: " if self.level > logging.INFO else ""
        return "\n".join(map(plain, f"{_stamp(self.at)}  {label}{self.text}".split("\n")))

    def fields(self) -> JsonObject:
        return _fields(self.at, self._level(), "message", message=self.text)

    def _level(self) -> str:
        return logging.getLevelName(self.level or logging.INFO).lower()


class TriggerEvent(NamedTuple):
    workflow: str
    entry: HistoryEntry

    def line(self) -> str:
        entry = self.entry
        point = "" if entry.scheduled is None else f" for {_stamp(entry.scheduled)}"
        line = f"{_stamp(entry.at)}  {self.workflow}  {entry.trigger_name}"
        if entry.fired:
            return plain(f"{line} fired{point} ({entry.reason}): run {entry.id}")
        why = self._why()
        return plain(f"{line} did not fire{point} ({entry.reason}){f': {why}' if why else ''}")

    def fields(self) -> JsonObject:
        entry = self.entry
        return _fields(
            entry.at,
            "warning" if entry.reason in (Reason.MISSED, Reason.SKIPPED, Reason.FAILED) else "info",
            "trigger",
            workflow=self.workflow,
            trigger=entry.trigger_name,
            fired=bool(entry.fired),
            reason=entry.reason,
            scheduledTime=None if entry.scheduled is None else iso(entry.scheduled),
            run=entry.id if entry.fired else None,
            message=self._why() or None,
        )

    def _why(self) -> str:
        return str(json.loads(self.entry.detail or "{}").get("message") or "")[:LONGEST_MESSAGE]


class RunEnd(NamedTuple):
    at: Instant
    workflow: str
    run: str
    status: str
    took: Duration
    why: str

    def line(self) -> str:
        took = f"{self.took / SECOND:,.2f} s"
        line = f"{_stamp(self.at)}  {self.workflow}  run {self.run} {self.status} after {took}"
        return plain(f"{line}: {self.why}" if self.why else line)

    def fields(self) -> JsonObject:
        return _fields(
            self.at,
            "error" if self.status in Status.FAULTS else "info",
            "run",
            workflow=self.workflow,
            run=self.run,
            status=self.status,
            seconds=self.took / SECOND,
            message=self.why or None,
        )


News = Remark | TriggerEvent | RunEnd


def _fields(at: Instant, level: str, event: str, **more: object) -> JsonObject:
    known = {name: value for name, value in more.items() if value is not None}
    return {"time": iso(at), "level": level, "event": event, **known}


def _stamp(instant: Instant) -> str:
    return _local_second(instant // SECOND)


@lru_cache(maxsize=64)
def _local_second(second: int) -> str:
    return local_time(second * SECOND)
