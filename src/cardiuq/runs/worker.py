"""A Python model in a process of its own, where it may crash or hang.

The process imports only what the model needs, so that many of them start quickly.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import IO, Any, cast

import cloudpickle

from cardiuq.runs.calls import Inputs, Outcome, RunError, StudyStopped, call
from cardiuq.runs.processes import Supervisor, TimeLimitError, describe_exit, kill_tree, read_log

START = "import sys; sys.path[:] = sys.argv[1:]; from cardiuq.runs.worker import serve; serve()"
GRACE_SECONDS = 2.0


class Worker:
    """Starts its process when first called, and again after a crash or a time-out."""

    def __init__(self, pickled_model: bytes, supervisor: Supervisor) -> None:
        self._pickled_model = pickled_model
        self._supervisor = supervisor
        self._process: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile("w+b", buffering=0)  # noqa: SIM115

    def call(self, inputs: Inputs) -> Outcome:
        if self._process is not None and self._process.poll() is not None:
            self._discard()
        process = self._process or self._start()
        started = time.perf_counter()
        try:
            with self._supervisor.timing(lambda: kill_tree(process)):
                reply = _ask(process, inputs)
        except (RunError, TimeLimitError) as exception:
            reply = Outcome(duration=time.perf_counter() - started).fail(exception)
            self._discard()
            if isinstance(exception, RunError):
                self._supervisor.linger_if_killed(process.returncode)
        if isinstance(reply, StudyStopped):
            raise reply
        reply.log = read_log(self._log) + reply.log
        self._log.seek(0)  # the process shares this position
        self._log.truncate()
        return reply

    def release(self) -> None:
        """Let the process end by itself, so that the model can flush its files."""
        if self._process is not None and self._process.stdin is not None:
            with suppress(OSError):
                self._process.stdin.close()

    def close(self) -> None:
        self.release()
        if self._process is not None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(GRACE_SECONDS)
            self._discard()
        self._log.close()

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = self._supervisor.start(
            [sys.executable, "-u", "-c", START, *map(str, sys.path)],
            {},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        try:
            _ask(self._process, self._pickled_model)
        except RunError as error:
            raise StudyStopped(
                "A worker process could not load the model. Define it in a file that Python can "
                f"import, or leave out workers and time_limit.\n{read_log(self._log)}"
            ) from error
        return self._process

    def _discard(self) -> None:
        self.release()
        if self._process is not None:
            self._supervisor.end(self._process)
            cast(IO[bytes], self._process.stdout).close()
        self._process = None


def _ask(process: subprocess.Popen[bytes], request: object) -> Any:
    try:
        _send(cast(IO[bytes], process.stdin), pickle.dumps(request))
        return pickle.load(cast(IO[bytes], process.stdout))
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        raise RunError(f"The model's process {describe_exit(process.wait())}.") from None


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def portable(outcome: Outcome) -> Outcome:
    """Drop an exception that would not survive the way to another process. Its text stays."""
    if outcome.exception is not None:
        try:
            pickle.loads(pickle.dumps(outcome.exception))
        except Exception:
            outcome.exception = None
    return outcome


def serve() -> None:
    """Load a model, then answer each set of inputs with an Outcome."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The model must neither read the requests nor print into the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):
        # A forked child that kept the pipe open would hide this process's crash.
        os.register_at_fork(after_in_child=replies.close)
    del sys.argv[1:]
    model, supervisor = pickle.loads(pickle.load(requests)), Supervisor()
    _send(replies, pickle.dumps("ready"))
    while requests.peek(1):
        try:
            reply = cloudpickle.dumps(portable(call(model, pickle.load(requests), supervisor)))
        except StudyStopped as stop:
            reply = pickle.dumps(stop)
        _send(replies, reply)
