"""Choosing the checks that suit a file."""

from pathlib import Path

from cardiuq.cli.inspection import meshes, numbers, studies
from cardiuq.cli.inspection.finding import Finding, Hints
from cardiuq.core.errors import InputError, listing
from cardiuq.io.formats import HDF5, is_table, read_contents
from cardiuq.io.mesh_arrays import find_meshes
from cardiuq.io.recordings import named_signals
from cardiuq.io.text import read_bytes


def inspect(path: Path, hints: Hints) -> list[Finding]:
    """All that a file holds. One that cannot be read gives a finding with that fault."""
    try:
        if path.suffix.lower() == ".toml":
            return [studies.study(path)]
        if path.suffix.lower() == ".nc" or read_bytes(path, len(HDF5)) == HDF5:
            return [studies.result(path)]
        return [numbers.table(path, hints)] if is_table(path) else _parts(path, hints)
    except InputError as error:
        return [Finding(str(path), faults=[str(error)])]


def _parts(path: Path, hints: Hints) -> list[Finding]:
    contents = read_contents(path)
    found, signals = find_meshes(contents), named_signals(contents)
    if hints.name is not None:
        options = {name: contents.describe(name) for name in contents.numeric}
        options |= {name: mesh.describe() for name, mesh in found.items()}
        chosen = hints.name if hints.name in options else None
        chosen = chosen or contents.choose(options, hints.name, "mesh or array", "--name")
        found = {chosen: found[chosen]} if chosen in found else {}
        signals = [] if found else [chosen]
    findings = [meshes.mesh(mesh, hints) for mesh in found.values()]
    findings += [numbers.signals(contents, name, hints) for name in signals]
    if not findings:
        return [numbers.arrays(contents)]
    for finding, name in zip(findings, [*found, *signals], strict=True):
        finding.title += f" ({name})" if len(findings) > 1 else ""
        finding.facts = {"Format": contents.format} | finding.facts
    findings[0].notes += [note for note in contents.notes if note not in findings[0].notes]
    told = {name for m in found.values() for name in (m.points, m.triangles, m.tetrahedra)}
    others = [n for n in contents.numeric if n not in {*told, *signals} and ".fids." not in n]
    if others:
        findings[-1].facts["Other arrays"] = listing(map(contents.describe, others), 12)
    return findings
