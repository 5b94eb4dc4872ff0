"""A study's runs and their values: in memory, in a temporary file, or in the store."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.core.outputs import Layout, OutputError
from cardiuq.runs.calls import Inputs
from cardiuq.runs.execution import Execution
from cardiuq.runs.journal import Event, Record, Run
from cardiuq.runs.store import Store
from cardiuq.runs.values import DTYPE, MEMORY_BYTES, ValueFile, writing

LAYOUTS_TRIED = 8

logger = logging.getLogger("cardiuq")


class Ledger:
    """Until the first batch has ended, runs may differ in layout. Then the commonest one is
    chosen, so that neither one odd run nor the order in which runs end decides it.
    """

    def __init__(self, store: Store | None, execution: Execution) -> None:
        self.planned: dict[int, dict[str, Any]] = {}
        self.records: dict[int, Record] = {}
        self._store = store
        self._values = store.values if store else None
        self._layouts: dict[int, Layout] = {}
        self._chosen: int | None = None
        self._room = MEMORY_BYTES
        if store:
            self._resume(store, execution)

    @property
    def layout(self) -> Layout | None:
        return None if self._chosen is None else self._layouts[self._chosen]

    def plan(self, first: int, proposed: Sequence[Inputs]) -> None:
        new = [(n, dict(x)) for n, x in enumerate(proposed, first) if n not in self.planned]
        self.planned.update(new)
        if new:
            self.note({"plan": new})

    def note(self, event: Event) -> None:
        if self._store:
            self._store.add(event)

    def flatten(self, returned: object) -> tuple[int, Floats]:
        """The layout that a model's outputs follow, and their values."""
        if self._chosen is not None:
            return self._chosen, self._layouts[self._chosen].flatten(returned)
        for index, layout in zip(range(LAYOUTS_TRIED), self._layouts.values(), strict=False):
            try:
                return index, layout.flatten(returned)
            except OutputError:
                continue
        index, layout = len(self._layouts), Layout.of(returned)
        self._layouts[index] = layout
        self.note({"layout": index, **layout.to_json()})
        return index, layout.flatten(returned)

    def check_finite(self, layout: int, values: Floats) -> None:
        if not np.isfinite(values).all():
            slices = self._layouts[layout].slices
            name = next(name for name in slices if not np.isfinite(values[slices[name]]).all())
            where = f" in {name!r}" if self._layouts[layout].named else ""
            raise OutputError(f"The model returned NaN or infinity{where}.")

    def add(self, record: Record) -> None:
        values = record.run.values
        if values is not None:
            self._room -= values.nbytes
            if self._store or self._room < 0:
                with writing(self._store.root if self._store else tempfile.gettempdir()):
                    record.place = self._value_file().append(values)
            if self._room < 0:
                record.run.values = None
        if self._store:
            self._store.add(record.to_event())
            self._store.sync()
        self.records[record.run.number] = record

    def runs(self, numbers: range) -> list[Run]:
        """The runs of a batch that has ended, with their values."""
        records = [self.records[number] for number in numbers]
        if self._chosen is None and (votes := Counter(r.layout for r in records if r.run.ok)):
            self._chosen = votes.most_common(1)[0][0]
            self.note({"chosen_layout": self._chosen})
        for record in records:
            if record.run.ok and record.layout != self._chosen:
                self._conform(record)
        return [self._with_values(self.records[number]) for number in numbers]

    def close(self) -> None:
        if self._store:
            self._store.close()
        elif self._values:
            self._values.file.close()

    def _with_values(self, record: Record) -> Run:
        if record.run.values is None and record.place is not None:
            record.run.values = self._value_file().view(record.place)
        return record.run

    def _conform(self, record: Record) -> None:
        """Bring a run into the chosen layout, or make it a failed one."""
        run, own = self._with_values(record), self._layouts[record.layout or 0]
        try:
            layout, run.values = self.flatten(own.label(np.asarray(run.values)))
        except OutputError as error:
            layout, run.values, run.error = None, None, str(error)
        self.add(Record(run, layout))

    def _value_file(self) -> ValueFile:
        if self._values is None:
            self._values = ValueFile(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        return self._values

    def _resume(self, store: Store, execution: Execution) -> None:
        history = store.history
        self.planned = history.planned
        # Layouts count from 0 without a gap. Those past a damaged line are made again.
        while stored := history.layouts.get(len(self._layouts)):
            self._layouts[len(self._layouts)] = Layout.from_json(stored)
        chosen = history.state.get("chosen_layout")
        self._chosen = chosen if chosen in self._layouts else None
        # If nothing has worked yet, the cause may since have been mended outside the study.
        if not any(record.run.ok for record in history.records.values()):
            return
        for number, record in history.records.items():
            if record.run.ok and not self._load(record):
                logger.warning("Run %d in %s is damaged, and is made again.", number, store.folder)
            elif record.run.ok or not _has_another_chance(record, execution):
                self.records[number] = record

    def _load(self, record: Record) -> bool:
        data = self._value_file().read(record.place) if record.place else None
        if data is None or record.layout not in self._layouts:
            return False
        self._room -= len(data)
        if self._room >= 0:
            record.run.values = np.frombuffer(data, DTYPE)
        return True


def _has_another_chance(failed: Record, execution: Execution) -> bool:
    more_time = (failed.ended_at_limit or np.inf) < (execution.time_limit or np.inf)
    return more_time or failed.retries < execution.retries
