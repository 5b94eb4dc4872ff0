"""The run store: a folder with one subfolder for each version of a study."""

import json
import logging
import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cardiuq.core.errors import InputError, listing
from cardiuq.core.files import PathLike, replacing
from cardiuq.runs.identity import FILE, differences, trace, without_state
from cardiuq.runs.journal import Event, History, encode, to_json
from cardiuq.runs.sources import Sources
from cardiuq.runs.values import ValueFile, write_all, writing

FORMAT_VERSION = 1
DEFINITION, JOURNAL, VALUES, LOCK = "study.json", "journal.txt", "values.f64", "lock"
SYNC_SECONDS = 1.0
LOCK_SECONDS = 2.0

logger = logging.getLogger("cardiuq")


class Store:
    """The folder of one study, which this process alone writes to until `close`."""

    def __init__(self, root: PathLike, model: object, identity: Any) -> None:
        self.root = Path(root).expanduser().absolute()
        self._model = model
        self._at_start, inputs = trace(model)
        self._inputs, self._has_worked = Sources(sorted(inputs)), False
        self._synced = -SYNC_SECONDS
        with writing(self.root), ExitStack() as opened:
            self.root.mkdir(parents=True, exist_ok=True)
            with FileLock(self.root / LOCK):
                self.folder, self._definition = self._find_or_add(json.loads(to_json(identity)))
            opened.callback(_lock(self.folder).release)
            self._journal = opened.enter_context((self.folder / JOURNAL).open("ab", buffering=0))
            values = opened.enter_context((self.folder / VALUES).open("a+b", buffering=0))
            self.values = ValueFile(values)
            self.history = History.read(self.folder / JOURNAL)
            write_all(self._journal, b"\n")  # ends a line that a kill or a full disk cut short
            self._opened = opened.pop_all()

    def add(self, event: Event) -> None:
        with writing(self.root):
            write_all(self._journal, encode(event))

    def sync(self, after: float = SYNC_SECONDS) -> None:
        """Guard against a power cut. Runs that end in quick succession share the cost."""
        if time.monotonic() - self._synced >= after:
            with writing(self.root):
                os.fsync(self.values.file.fileno())
                os.fsync(self._journal.fileno())
            self._synced = time.monotonic()

    def check_model(self, worked: bool) -> None:
        """Before a run is kept. The first that works shows which files the model writes itself."""
        if self._has_worked:
            self._inputs.verify()
        elif worked:
            self._has_worked = True
            self._inputs.forget_touched()
            self._note_model_state()

    def close(self) -> None:
        with self._opened:
            self.sync(after=0)
            self._note_model_state()

    def _note_model_state(self) -> None:
        """Leave out of the definition what the model has changed by running."""
        edits = {FILE + path.name for path in self._inputs.files}
        before = {part: digest for part, digest in self._at_start.items() if part not in edits}
        stored = self._definition["model"]
        kept = without_state(stored, before, trace(self._model).fingerprint)
        if files := [part for part in stored if part.startswith(FILE) and part not in kept]:
            logger.warning(
                "The model seems to write %s, so edits there will not be noticed. If it was you "
                "who made the change, move %s away and start again.",
                *(listing(files, 4), self.folder),
            )
        if kept != stored:
            self._definition["model"] = kept
            _write_definition(self.folder, self._definition)

    def _find_or_add(self, identity: Any) -> tuple[Path, dict[str, Any]]:
        folders, changes = studies(self.root), []
        for folder in folders:
            definition = read_definition(folder)
            changes = _changed_settings(definition["study"], identity)
            changes += differences(definition["model"], self._at_start)
            if not changes:
                return folder, definition
        number = 1 + max(map(_number, self.root.glob("study-*")), default=0)
        folder = self.root / f"study-{number}"
        if folders:
            logger.warning(
                "The study has changed (%s). It starts afresh in %s; the earlier runs stay in %s.",
                *(listing(changes, 4), folder, folders[-1]),
            )
        definition = {"format": FORMAT_VERSION, "study": identity, "model": self._at_start}
        _write_definition(folder, definition)
        return folder, definition


def studies(root: Path) -> list[Path]:
    """The folders of a store's studies, oldest first."""
    return sorted((path.parent for path in root.glob(f"study-*/{DEFINITION}")), key=_number)


def read_definition(folder: Path) -> dict[str, Any]:
    path = folder / DEFINITION
    try:
        definition = json.loads(path.read_bytes())
        if definition["format"] <= FORMAT_VERSION:
            return {key: definition[key] for key in ("format", "study", "model")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged. Restore it, or move {folder} out of the store."
        ) from error
    raise InputError(
        f"{path} has format {definition['format']}, and this cardiuq reads up to "
        f"{FORMAT_VERSION}. Upgrade cardiuq."
    )


def is_running(folder: Path) -> bool:
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True


def _lock(folder: Path) -> FileLock:
    lock = FileLock(folder / LOCK, timeout=LOCK_SECONDS, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is running the study in {folder}. Wait for it or stop it; "
            "`cardiuq status` shows how far it is."
        ) from None
    return lock


def _write_definition(folder: Path, definition: dict[str, Any]) -> None:
    with replacing(folder / DEFINITION) as draft, draft.open("wb", buffering=0) as file:
        write_all(file, to_json(definition, indent=1).encode())
        os.fsync(file.fileno())


def _changed_settings(stored: Any, present: Any) -> list[str]:
    if not (isinstance(stored, dict) and isinstance(present, dict)):
        stored, present = {"settings": stored}, {"settings": present}
    return [
        key
        for key in stored | present
        if json.dumps(stored.get(key), sort_keys=True)
        != json.dumps(present.get(key), sort_keys=True)
    ]


def _number(folder: Path) -> int:
    digits = folder.name.removeprefix("study-")
    return int(digits) if digits.isdecimal() else 0
