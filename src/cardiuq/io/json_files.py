"""JSON, as arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cardiuq.io.contents import Contents, flatten, parsing, refuse_repeats
from cardiuq.io.text import read_text


def read(path: Path) -> Contents:
    return parse(read_text(path), str(path))


def parse(text: str, source: str) -> Contents:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        refuse_repeats((key for key, _ in pairs), source)
        return dict(pairs)

    with parsing(source, "JSON"):
        tree = json.loads(text, object_pairs_hook=unique, parse_int=float)
        return Contents(source, "JSON", flatten(_with_arrays(tree)))


def _with_arrays(tree: Any) -> Any:
    """Lists of numbers as arrays. MATLAB and JavaScript write NaN as null."""
    if isinstance(tree, dict):
        return {key: _with_arrays(item) for key, item in tree.items()}
    if not isinstance(tree, list):
        return np.nan if tree is None else tree
    items = tree if set(map(type, tree)) <= {float} else [_with_arrays(item) for item in tree]
    numeric = set(map(type, items)) <= {float, bool, np.ndarray}
    if numeric and len({getattr(item, "shape", ()) for item in items}) <= 1:
        return np.array(items, float)
    return items
