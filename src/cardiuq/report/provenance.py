"""What it takes to reproduce a result."""

from cardiuq.core.result import Result
from cardiuq.report.blocks import Block, Details, Section, Table, Text


def provenance(result: Result) -> Section:
    info = result.info
    versions = ", ".join(f"{name} {version}" for name, version in info["versions"].items())
    study = info.get("study_file")
    origin = f" from the study file {study['file']}" if study else ""
    seed = f" The seed was {info['seed']}." if info.get("seed") is not None else ""
    blocks: list[Block] = [Text(f"Made{origin} with {versions}.{seed}")]
    if study and study["inputs"]:
        blocks.append(Table(["Input file", "SHA-256"], study["inputs"]))
    if study:
        stated = [(key, value[:300]) for key, value in study["settings"].items()]
        blocks.append(Details("The study file's settings", Table(["Key", "Value"], stated)))
    recorded = [
        (key.replace("_", " "), f"{value:.6g}" if isinstance(value, float) else str(value))
        for key, value in info.items()
        if isinstance(value, str | int | float) and key not in ("title", "description")
    ]
    if recorded:
        blocks.append(Details("Recorded with the result", Table(["Name", "Value"], recorded)))
    return Section("Provenance", *blocks)
