"""The bytes of one body: in memory while it is small, and in an anonymous temporary file beyond that."""

import asyncio
import os
import tempfile
import threading
import weakref
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

from tickwork.errors import StoreError

IN_MEMORY_BYTES = 160 * 1024
"""Even as Base64, this much is within what the server may evaluate itself (`allowance.CHARS`)."""
PIECE_BYTES = 192 * 1024
"""A multiple of three, so that the pieces' Base64 can be joined."""
_SYNC_BYTES = 4 * 2**20
"""Left to itself, the system writes gigabytes out at once, and a commit to the same disk waits a second for that."""

_disk = ThreadPoolExecutor(2, "tickwork-spool")
"""Not the event loop's own threads, which may all be waiting for a name server."""


class SpoolError(StoreError):
    """The temporary folder is full, or cannot be written."""


class Spool:
    """It is written first and read afterwards. Any thread may close it, which stops the others."""

    __slots__ = ("__weakref__", "_file", "_lock", "_memory", "_size")

    def __init__(self) -> None:
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._size = 0

    def __len__(self) -> int:
        return self._size

    async def append(self, data: bytes) -> None:
        """`write`, without blocking the event loop."""
        if self._size + len(data) <= IN_MEMORY_BYTES:
            self.write(data)
        else:
            await asyncio.get_running_loop().run_in_executor(_disk, self.write, data)

    def write(self, data: bytes) -> None:
        with self._lock:
            self._size += len(data)
            if self._size <= IN_MEMORY_BYTES:
                self._memory += data
                return
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, _discard, self._file)
                    data, self._memory = bytes(self._memory + data), bytearray()
                self._file.seek(0, 2)
                self._file.write(data)
                if self._size % _SYNC_BYTES < len(data):
                    os.fsync(self._file.fileno())
                self._file.flush()
            except OSError as error:
                raise SpoolError(
                    f"A large body cannot be written to a temporary file: {error.strerror}."
                    " Set TMPDIR to a folder that has room."
                ) from None

    def read(self, start: int = 0, size: int = PIECE_BYTES) -> bytes:
        if self._file is None:
            return bytes(self._memory[start : start + size])
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def pieces(self) -> Iterator[bytes]:
        return map(self.read, range(0, self._size, PIECE_BYTES))

    async def stream(self, start: int = 0, stop: int | None = None) -> AsyncIterator[bytes]:
        """The pieces from `start` to `stop`, without blocking the event loop."""
        loop, stop = asyncio.get_running_loop(), self._size if stop is None else stop
        for at in range(start, stop, PIECE_BYTES):
            yield await loop.run_in_executor(_disk, self.read, at, min(PIECE_BYTES, stop - at))

    def close(self) -> None:
        """Give up the file now, and not only when the last reference goes."""
        if self._file is not None:
            _disk.submit(_discard, self._file)  # To free a large file takes a while.


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries the failed write again.
        file.close()
