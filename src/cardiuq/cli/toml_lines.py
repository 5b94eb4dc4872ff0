"""Which line of a TOML file holds a key. The standard library's parser doesn't say."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence

Key = tuple[str | int, ...]

_PART = r"""[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*"""
_DOTTED = rf"{_PART}(?:\.{_PART})*"
# Long strings are matched only to step over them.
_STATEMENT = re.compile(
    rf"""^[ \t]*(?P<brackets>\[\[?)(?P<table>{_DOTTED})\]\]?[ \t]*(?:#.*)?$"""
    rf"""|^(?P<key>{_DOTTED})=(?:[ \t]*(?P<quotes>"{{3}}|'{{3}})(?s:.*?)(?P=quotes))?""",
    re.MULTILINE | re.ASCII,
)


def line_of(text: str, key: Sequence[str | int]) -> int | None:
    """The line of `key` in valid TOML, or else of the nearest table or key that contains it."""
    starts = _starts(text)
    for length in range(len(key), 0, -1):
        if (start := starts.get(tuple(key[:length]))) is not None:
            return text.count("\n", 0, start) + 1
    return None


def _starts(text: str) -> dict[Key, int]:
    starts: dict[Key, int] = {}
    seen: Counter[Key] = Counter()
    table: Key = ()
    for match in _STATEMENT.finditer(text):
        if match["table"]:
            table = _parts(match["table"])
            if match["brackets"] == "[[":
                seen[table] += 1
                table = (*table, seen[table] - 1)
        key = table if match["table"] else (*table, *_parts(match["key"]))
        for length in range(1, len(key) + 1):
            starts.setdefault(key[:length], match.start())
    return starts


def _parts(dotted: str) -> Key:
    parts = re.findall(_PART, dotted, re.ASCII)
    return tuple(next(iter(tomllib.loads(f"{part} = 0"))) for part in parts)
