"""cardiuq check"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cardiuq.cli.console import say
from cardiuq.cli.keeping import set_aside
from cardiuq.core.errors import InputError

if TYPE_CHECKING:
    from cardiuq.cli.inspection.finding import Finding

_MOST_PICTURED = 10


def command(
    files: Annotated[
        list[Path], typer.Argument(help="Study files, meshes, recordings, tables or results.")
    ],
    name: Annotated[
        str | None, typer.Option(help="One mesh, or one array to read as signals.")
    ] = None,
    units: Annotated[
        str | None, typer.Option(help="Of meshes: m, cm, mm, um. Or of signals: V, mV, uV.")
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Of signals, in Hz.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture.")] = Path(
        "cardiuq-check.png"
    ),
    picture: Annotated[bool, typer.Option(help="Draw what the files hold.")] = True,
) -> None:
    """Say what files hold and what is wrong with them, with a picture."""
    from cardiuq.cli.inspection.files import inspect
    from cardiuq.cli.inspection.finding import Hints
    from cardiuq.cli.inspection.meshes import together

    if output.suffix.lower() != ".png":
        raise InputError(f"The picture cannot be called {output}. End its name in .png.")
    hints, findings = Hints(name, units, rate), []
    for file in dict.fromkeys(files):
        findings += _show(inspect(file, hints))
    findings += _show(together(findings))
    if picture:
        _draw(findings, output)
    if faulty := sum(bool(finding.faults) for finding in findings):
        raise InputError(f"Faults were found in {faulty} of the {len(findings)} things checked.")
    say("No faults.", "bold green")


def _show(findings: "list[Finding]") -> "list[Finding]":
    for finding in findings:
        say(finding.title, "bold")
        width = min(max(map(len, finding.facts), default=0), 32)
        for subject, fact in finding.facts.items():
            say(f"  {subject:{width}}  {fact}")
        for note in finding.notes:
            say(f"  - {note}")
        for fault in finding.faults:
            say(f"  Fault: {fault}", "red")
        say()
    return findings


def _draw(findings: "list[Finding]", path: Path) -> None:
    from cardiuq.report.sketches import is_sketch, save_sketches

    # Faults first, in case there is no room for all.
    ordered = sorted(findings, key=lambda finding: not finding.faults)
    sketches = [(finding.title, finding.sketch) for finding in ordered if finding.sketch]
    if sketches:
        if not is_sketch(path):
            set_aside(path)
        save_sketches(sketches[:_MOST_PICTURED], path)
        part = f" (the first {_MOST_PICTURED} of {len(sketches)})" * (
            len(sketches) > _MOST_PICTURED
        )
        say(f"Picture: {path}{part}")
