"""One call of a model, and what came of it."""

import errno
import signal
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from cardiuq.core.errors import InputError, listing, unknown_name
from cardiuq.runs.processes import Supervisor, TimeLimitError

Inputs = Mapping[str, Any]


class StudyStopped(InputError):
    """Trouble that is no fault of one run's inputs, so that further runs would be wasted."""


class RunError(InputError):
    """An outside simulator failed. The message is one line for lists of failures."""


@dataclass(slots=True)
class Outcome:
    returned: Any = None
    exception: BaseException | None = None
    error: str = ""
    log: str = ""
    duration: float = 0.0

    def fail(self, exception: Exception | SystemExit) -> "Outcome":
        if isinstance(exception, OSError) and exception.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StudyStopped(
                f"The disk is full ({exception}). Free some space, and start the study again."
            ) from exception
        self.exception = exception
        if isinstance(exception, InputError | TimeLimitError):
            self.error = str(exception)
        else:
            self.error = f"{type(exception).__name__}: {exception}"
        return self


class Simulator(ABC):
    """A model that works outside Python, and so needs no worker process around it."""

    @abstractmethod
    def simulate(self, inputs: Inputs, supervisor: Supervisor, log: list[str]) -> Any:
        """Return the outputs within the supervisor's time limit, adding to `log` either way."""

    @abstractmethod
    def check(self, inputs: Inputs) -> None:
        """Refuse parameters that the simulator could not be given, without running it."""

    def __call__(self, /, **inputs: Any) -> Any:
        outcome = call(self, inputs, Supervisor())
        if outcome.error:
            raise RunError(f"{outcome.error}\n{outcome.log}".strip()) from outcome.exception
        return outcome.returned


def call(model: Callable[..., Any], inputs: Inputs, supervisor: Supervisor) -> Outcome:
    """Call a model in this thread."""
    outcome, log = Outcome(), list[str]()
    started = time.perf_counter()
    try:
        if isinstance(model, Simulator):
            outcome.returned = model.simulate(inputs, supervisor, log)
        else:
            outcome.returned = model(**inputs)
    except StudyStopped:
        raise
    except (Exception, SystemExit) as exception:
        if isinstance(exception, SystemExit) and _comes_from_a_signal(exception):
            raise
        outcome.fail(exception)
        if not isinstance(model, Simulator):
            inside_model = exception.__traceback__ and exception.__traceback__.tb_next
            log += traceback.format_exception(type(exception), exception, inside_model)
    outcome.duration = time.perf_counter() - started
    outcome.log = "".join(log)
    return outcome


def _comes_from_a_signal(exception: BaseException) -> bool:
    """A handler that exits, as at a job's wall time, ends the study and not just one run."""
    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(handler, "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(exception.__traceback__))


def match_parameters(inputs: Inputs, used: Collection[str], remedy: str) -> None:
    """A parameter that never reached its simulator would seem to have no effect."""
    for name in used:
        if name not in inputs:
            raise StudyStopped(f"The simulator's inputs: {unknown_name('parameter', name, inputs)}")
    if unused := [repr(name) for name in inputs if name not in used]:
        raise StudyStopped(f"The simulator is never given {listing(unused)}. {remedy}")
