"""Functions for workers to call."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from tickwork import allowance
from tickwork.errors import ConflictError
from tickwork.workers.inside import begin_stage


def spin(announce=None, stage=None):
    """In C, without ever letting go of Python's lock."""
    begin_stage(stage)
    if announce:
        Path(announce).write_text(str(os.getpid()))
    re.match(r"(a*)*b", "a" * 200)


def spin_with_a_child(announce):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path(f"{announce}.child").write_text(str(child.pid))
    spin(announce)


def spin_within(seconds):
    with allowance.limited(seconds, "The search"):
        spin()


def grow():
    kept = []
    while True:
        kept.append(b"x" * 10_000_000)
        time.sleep(0.005)


def shout():
    print("not for the channel", flush=True)
    return os.getpid()


def ask(store, key):
    return store.get(key)


def refuse():
    raise ConflictError("No.", "Mine")
