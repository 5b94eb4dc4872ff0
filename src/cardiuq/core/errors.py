"""Errors that users can mend themselves. The command line prints them without a traceback."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the place and the remedy."""


class MissingExtraError(InputError):
    """A feature needs an optional dependency that is not installed."""


def unknown_name(what: str, name: object, allowed: Iterable[object]) -> InputError:
    """The error for a name that is not among `allowed`, with the nearest one that is."""
    choices = {str(choice).lower(): str(choice) for choice in allowed}
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {choices[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {listing(choices.values())}.")


def listing(items: Iterable[object], most: int = 20) -> str:
    """Items separated by commas, cut short enough for a message."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs the package {module!r}. Install cardiuq with its {extra!r} extra: "
            f'pip install ".[{extra}]" in the folder of its source.'
        ) from error
