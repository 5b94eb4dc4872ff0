"""Writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cardiuq.core.errors import InputError

PathLike = str | os.PathLike[str]


class WriteError(InputError):
    """A file could not be written. What stood at its path is untouched."""


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    target = Path(path)
    draft = target.parent / f".{uuid.uuid4().hex}.part{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(
            f"Cannot write {target}: {error.strerror or error}. "
            "Free some space, or choose a path that you can write to."
        ) from error
