"""Retry policies, with the waits that Azure documents."""

from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from random import Random

from tickwork.expressions.values import whole_number
from tickwork.instants import DAY, HOUR, SECOND, Duration, Instant, from_datetime, parse_duration
from tickwork.interpreter.model import Answer
from tickwork.jsontext import Json, JsonObject, folded, member

_DEFAULT: JsonObject = {
    "type": "exponential",
    "count": 4,
    "interval": "PT7.5S",
    "minimuminterval": "PT5S",
    "maximuminterval": "PT45S",
}
MOST_RETRIES = 90


def is_retryable(answer: Answer, policy: Json) -> bool:
    status = answer.status
    if status is None:
        return answer.transient
    listed = member(policy, "httpStatusCodes")
    return status in (408, 429) or status >= 500 or (isinstance(listed, list) and status in listed)


def wait_after(
    answer: Answer, failures: int, policy: Json, random: Random, standard: bool, now: Instant
) -> Duration | None:
    """The policy decides whether there is another try. `Retry-After`, if the service sent one, decides when."""
    wait = wait_before(failures, policy, random, standard)
    asked = retry_after(answer.headers, now)
    return wait if wait is None or asked is None else asked


def wait_before(retry: int, written: Json, random: Random, standard: bool) -> Duration | None:
    """The wait before that retry, counted from 1; None if the policy allows no such retry."""
    policy = folded(written) if isinstance(written, dict) else _DEFAULT
    kind = str(policy.get("type", "default")).lower()
    if kind == "default":
        policy = _DEFAULT
    if kind == "none" or retry > min(whole_number(policy.get("count")) or 0, MOST_RETRIES):
        return None
    interval = parse_duration(str(policy.get("interval")))
    if kind == "fixed":
        return interval
    least = _duration(policy.get("minimuminterval"), 5 * SECOND)
    most = _duration(policy.get("maximuminterval"), HOUR if standard else DAY)
    high = interval << (retry - 1)
    low = high // 2 if retry > 1 else 0
    return random.randint(min(max(low, least), most), min(max(high, least), most))


def _duration(written: Json, default: Duration) -> Duration:
    return default if written is None else parse_duration(str(written))


def retry_after(headers: Mapping[str, str], now: Instant) -> Duration | None:
    """The wait that a `Retry-After` header asks for, in seconds or by a date; a day at most."""
    written = member(headers, "Retry-After")
    if written is None:
        return None
    seconds = whole_number(written)
    try:
        wait = (
            seconds * SECOND if seconds is not None else from_datetime(parsedate_to_datetime(written)) - now
        )
    except (ValueError, TypeError, OverflowError, AttributeError):
        return None
    return min(max(wait, 0), DAY)
