"""Printing. Nothing is read as markup, since most of it holds users' names and paths."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table

from cardiuq.core.verdict import Verdict

console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str = "", style: str = "") -> None:
    """Print a line. The terminal wraps it, so that paths can be copied whole."""
    console.print(text, style=style, soft_wrap=True)


def show_table(rows: Iterable[Sequence[object]], header: Sequence[str] | None = None) -> None:
    table = Table(box=None, show_header=header is not None, padding=(0, 0, 0, 2))
    for title in header or ():
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console.print(table)


def show_verdict(verdict: Verdict) -> None:
    headline, _, reasons = str(verdict).partition("\n")
    say(headline, "bold green" if verdict.trusted else "bold yellow")
    if reasons:
        say(reasons)
