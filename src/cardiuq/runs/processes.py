"""Child processes that end together with everything that they started."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

LOG_BYTES = 32_768
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
HAS_GROUPS = os.name == "posix"
LINGER_SECONDS = 2.0
_ENDING_SIGNALS = (1, 2, 9, 15)  # HUP, INT, KILL and TERM


class TimeLimitError(Exception):
    """A run was ended because it took too long."""

    def __str__(self) -> str:
        return f"The run was ended at its time limit of {self.args[0]:g} s."


class Supervisor:
    """Starts processes under one time limit and share of the cores, and can end them all."""

    def __init__(self, time_limit: float | None = None, workers: int = 1) -> None:
        self.time_limit = time_limit
        self._threads = _thread_limits(workers) if workers > 1 else {}
        self._running: set[subprocess.Popen[bytes]] = set()
        self._aborts: set[Callable[[], None]] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def start(
        self, arguments: Sequence[str], variables: Mapping[str, str], **options: Any
    ) -> subprocess.Popen[bytes]:
        environment = {**os.environ, **self._threads, **variables}
        with self._lock:
            self._refuse_if_closed()
            _guardian.start()
            process = subprocess.Popen(
                arguments, env=environment, start_new_session=True, **options
            )
            self._running.add(process)
            _guardian.tell(True, process.pid)
        return process

    @contextmanager
    def timing(self, abort: Callable[[], None], default: float | None = None) -> Iterator[None]:
        """Call `abort` if the study stops, or if the block outlasts the time limit."""
        limit, expired = self.time_limit or default, threading.Event()

        def expire() -> None:
            expired.set()
            abort()

        timer = threading.Timer(min(limit or 0, threading.TIMEOUT_MAX), expire)
        with self._lock:
            self._refuse_if_closed()
            self._aborts.add(abort)
        try:
            if limit:
                timer.start()
            yield
        finally:
            self._aborts.discard(abort)
            timer.cancel()
            if timer.is_alive():
                timer.join()
            if expired.is_set():
                raise TimeLimitError(limit) from None

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """Kill the process if it still runs, and whatever it left behind."""
        with self._lock:
            if process not in self._running:
                return
            self._running.remove(process)
        kill_tree(process)
        process.wait()
        _guardian.tell(False, process.pid)

    def linger_if_killed(self, status: int) -> None:
        """A job's wall time or a shutdown may reach a run just before it reaches this process.

        That run is to be made again, so it must not be stored as a failed one meanwhile.
        """
        if -status in _ENDING_SIGNALS or status - 128 in _ENDING_SIGNALS:  # as shells report it
            self._closed.wait(LINGER_SECONDS)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        for abort in list(self._aborts):
            abort()
        for process in list(self._running):
            self.end(process)

    def _refuse_if_closed(self) -> None:
        if self._closed.is_set():
            raise InterruptedError("The study has stopped.")


class _Guardian:
    """The one guardian of this process. See guardian.py."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if HAS_GROUPS and (self._process is None or self._process.poll() is not None):
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", Path(__file__).with_name("guardian.py")],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    start_new_session=True,
                )

    def forget(self) -> None:
        """In a forked child, whose copy of the pipe would hide its parent's death."""
        if self._process is not None and self._process.stdin is not None:
            self._process.stdin.close()
            self._process.poll()
        self._process, self._lock = None, threading.Lock()

    def tell(self, guard: bool, item: int | str) -> None:
        if self._process is not None and self._process.stdin is not None:
            with suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps([guard, item]).encode() + b"\n")


_guardian = _Guardian()
if HAS_GROUPS:
    os.register_at_fork(after_in_child=_guardian.forget)


@contextmanager
def removed_if_killed(folder: Path) -> Iterator[None]:
    _guardian.start()
    _guardian.tell(True, str(folder))
    try:
        yield
    finally:
        _guardian.tell(False, str(folder))


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    # The tree holds descendants that left the group, and the group those whose parent has ended.
    if process.returncode is None:
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
    if HAS_GROUPS:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _thread_limits(workers: int) -> dict[str, str]:
    """Each worker's share of the cores, unless the user has asked for fewer threads."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    share = max(1, (cores or 1) // workers)
    asked = {name: os.environ.get(name, "") for name in THREAD_VARIABLES}
    return {
        name: text if text.isdecimal() and 0 < int(text) < share else str(share)
        for name, text in asked.items()
    }


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"ended with status {status}"


def read_log(file: IO[bytes]) -> str:
    """What a process wrote to a file. A long log loses its middle."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    kept = file.read(LOG_BYTES if size <= LOG_BYTES else LOG_BYTES // 4)
    if size > LOG_BYTES:
        file.seek(size - LOG_BYTES * 3 // 4)
        kept += b"\n[%d bytes left out]\n" % (size - LOG_BYTES) + file.read(LOG_BYTES)
    return kept.decode(errors="replace")
