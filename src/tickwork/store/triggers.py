"""TEMPORARY: see trigger_rows."""

from tickwork.store.trigger_rows import *  # noqa: F403
