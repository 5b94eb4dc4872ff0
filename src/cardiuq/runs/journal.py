"""A study's journal: one line for each event, only ever appended to.

A line is the CRC-32 of its JSON in eight hex digits, a space, and the JSON. A line that was cut
short or damaged fails its check and is passed over.
"""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.runs.values import Place

Event = dict[str, Any]


@dataclass(slots=True)
class Run:
    """One run of a model. `values` follow the runner's layout, and are None if the run failed."""

    number: int
    inputs: dict[str, Any]
    values: Floats | None = None
    error: str = ""
    log: str = ""
    duration: float = 0.0

    @property
    def ok(self) -> bool:
        return not self.error


@dataclass(slots=True)
class Record:
    """A run, with which of the study's layouts its values follow and where they are stored."""

    run: Run
    layout: int | None = None
    place: Place | None = None
    ended_at_limit: float | None = None
    retries: int = 0  # that a failed run has had

    def to_event(self) -> Event:
        run = self.run
        return {
            "run": run.number,
            "inputs": run.inputs,
            "error": run.error,
            "log": run.log,
            "duration": run.duration,
            "layout": self.layout,
            "values": self.place,
            "ended_at_limit": self.ended_at_limit,
            "retries": self.retries,
        }

    @classmethod
    def from_event(cls, event: Event) -> "Record":
        texts = event["error"], event["log"]
        run = Run(event["run"], event["inputs"], None, *texts, event["duration"])
        return cls(run, event["layout"], event["values"], event["ended_at_limit"], event["retries"])


@dataclass
class History:
    """What a journal says. `state` holds the latest budget, workers, error and chosen layout."""

    planned: dict[int, dict[str, Any]] = field(default_factory=dict)
    records: dict[int, Record] = field(default_factory=dict)
    layouts: dict[int, Event] = field(default_factory=dict)
    state: Event = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "History":
        history = cls()
        for event in _events(path):
            if "run" in event:
                history.records[event["run"]] = Record.from_event(event)
                history.planned[event["run"]] = event["inputs"]
            elif "plan" in event:
                history.planned.update(event["plan"])
            elif "outputs" in event:
                history.layouts[event["layout"]] = event
            else:
                history.state.update(event)
        return history


def encode(event: Event) -> bytes:
    text = to_json(event).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def to_json(data: object, indent: int | None = None) -> str:
    return json.dumps(data, indent=indent, default=lambda value: np.asarray(value).tolist())


def _events(path: Path) -> Iterator[Event]:
    with path.open("rb") as lines:
        for line in lines:
            checksum, _, text = line.rstrip().partition(b" ")
            if text and checksum == b"%08x" % zlib.crc32(text):
                yield json.loads(text)
