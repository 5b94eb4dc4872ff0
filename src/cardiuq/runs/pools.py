"""The places where runs are made: this process, local workers, or the user's executor."""

import queue
import uuid
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from cardiuq.core.outputs import Model
from cardiuq.runs.calls import Inputs, Outcome, Simulator, StudyStopped, call
from cardiuq.runs.execution import Execution
from cardiuq.runs.processes import Supervisor
from cardiuq.runs.shipping import Parcel
from cardiuq.runs.worker import Worker, portable

MOST_SUBMITTED = 4096
STOP_SECONDS = 10

_supervisors: dict[str, Supervisor] = {}


class Pool:
    """Takes up to `capacity` runs, and hands back whichever ends next. This one has no workers."""

    capacity, works_alone = 1, False

    def __init__(self, model: Model, execution: Execution) -> None:
        self._model = model
        self._supervisor = Supervisor(execution.time_limit, execution.workers or 1)

    def submit(self, number: int, inputs: Inputs) -> None:
        self._waiting = number, inputs

    def collect(self) -> tuple[int, Outcome] | None:
        number, inputs = self._waiting
        return number, call(self._model, inputs, self._supervisor)

    def wake(self) -> None:
        """Make one `collect` return None instead of waiting."""

    def close(self) -> None:
        self._supervisor.close()


class _FuturesPool(Pool):
    works_alone = True

    def __init__(self, model: Model, execution: Execution) -> None:
        super().__init__(model, execution)
        self._parcel = Parcel(model)
        self._numbers: dict[Future[Outcome], int] = {}
        self._ended: queue.SimpleQueue[Future[Outcome] | None] = queue.SimpleQueue()

    def collect(self) -> tuple[int, Outcome] | None:
        future = self._ended.get()
        return None if future is None else (self._numbers.pop(future), self._outcome(future))

    def wake(self) -> None:
        self._ended.put(None)

    def _watch(self, number: int, future: Future[Outcome]) -> None:
        self._numbers[future] = number
        future.add_done_callback(self._ended.put)

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        return future.result()


class LocalPool(_FuturesPool):
    """One thread for each run in flight, which waits for a simulator or a worker process."""

    def __init__(self, model: Model, execution: Execution) -> None:
        super().__init__(model, execution)
        self.capacity = execution.parallel
        self._threads = ThreadPoolExecutor(self.capacity, "cardiuq")
        self._idle: list[Worker] = []

    def submit(self, number: int, inputs: Inputs) -> None:
        if isinstance(self._model, Simulator):
            future = self._threads.submit(call, self._model, inputs, self._supervisor)
        else:
            worker = self._idle.pop() if self._idle else None
            worker = worker or Worker(self._parcel.pickled, self._supervisor)
            future = self._threads.submit(self._call, worker, inputs)
        self._watch(number, future)

    def _call(self, worker: Worker, inputs: Inputs) -> Outcome:
        try:
            return worker.call(inputs)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        try:
            if self._numbers:
                self._supervisor.close()
            self._threads.shutdown()
            for worker in self._idle:
                worker.release()
            for worker in self._idle:
                worker.close()
        finally:
            self._supervisor.close()


class _Remote(NamedTuple):
    """Names a study's supervisor in each of an executor's processes."""

    study: str
    time_limit: float | None

    def supervisor(self) -> Supervisor:
        return _supervisors.setdefault(self.study, Supervisor(self.time_limit))

    def stop(self) -> None:
        self.supervisor().close()


class ExecutorPool(_FuturesPool):
    """The user's executor, which stays open afterwards."""

    capacity = MOST_SUBMITTED

    def __init__(self, model: Model, execution: Execution) -> None:
        super().__init__(model, execution)
        self._executor = execution.executor
        self._remote = _Remote(uuid.uuid4().hex, execution.time_limit)
        self._dask = self._executor if hasattr(self._executor, "get_executor") else None
        if self._dask:
            # Dask would otherwise take a retry for the same task, and not run it.
            self._executor = self._executor.get_executor(pure=False)
        self._in_process = isinstance(self._executor, ThreadPoolExecutor)
        if not self._in_process:
            _ = self._parcel.pickled  # so that a model that cannot travel is refused at once

    def submit(self, number: int, inputs: Inputs) -> None:
        # Processes that are started from our own threads can be ended from here on Ctrl-C.
        limit = self._supervisor if self._in_process else self._remote
        try:
            self._watch(number, self._executor.submit(run_model, self._parcel, inputs, limit))
        except RuntimeError as error:
            raise _executor_lost(error) from error

    def _outcome(self, future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except StudyStopped:
            raise
        except (BrokenExecutor, CancelledError, OSError) as error:
            raise _executor_lost(error) from error
        except Exception as error:  # such as Dask's, for a run that kills every worker it meets
            return Outcome().fail(error)

    def close(self) -> None:
        for future in self._numbers:
            future.cancel()
        if self._dask and self._numbers:
            # Dask cannot cancel a task that has begun. The cluster may be what stopped the study.
            with suppress(Exception):
                self._executor.shutdown(wait=False)
                self._dask.run(self._remote.stop, on_error="ignore", callback_timeout=STOP_SECONDS)
        self._supervisor.close()


def run_model(parcel: Parcel, inputs: Inputs, limit: Supervisor | _Remote) -> Outcome:
    """One run, as an executor's task."""
    supervisor = limit if isinstance(limit, Supervisor) else limit.supervisor()
    if supervisor.time_limit is None or isinstance(parcel.model, Simulator):
        return portable(call(parcel.model, inputs, supervisor))
    worker = Worker(parcel.pickled, supervisor)
    try:
        return worker.call(inputs)
    finally:
        worker.close()


def _executor_lost(error: BaseException) -> StudyStopped:
    return StudyStopped(
        f"The executor stopped working ({error!r}). Start the study again with a new one. "
        "If the model can crash its process, use workers= instead, which survives that."
    )


def pool_for(model: Model, execution: Execution) -> Pool:
    if execution.executor is not None:
        return ExecutorPool(model, execution)
    if execution.workers is None and execution.time_limit is None:
        return Pool(model, execution)
    return LocalPool(model, execution)
