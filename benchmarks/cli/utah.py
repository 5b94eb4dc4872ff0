"""The heart-position example against the reference that lies beside its data."""

from pathlib import Path

import pandas as pd

from cardiuq.cli.study_file import read_study

file = read_study(Path(__file__).parents[2] / "examples" / "utah-heart-position" / "study.toml")
study = file.model_copy(
    update={"execution": file.execution.model_copy(update={"store": False})}
).run()
reference = pd.read_csv(file.heart.file.with_name("reference.csv"))
by_node = study.pooled("time")
indices = by_node.total_order.to_pandas().T.reset_index(drop=True)
print(f"runs: {study.n_runs}")
print(f"error of a total index: {(indices - reference[indices.columns]).abs().max(axis=None):.4f}")
print(f"error of the sd: {abs(by_node.std.values / reference['std'] - 1).max():.2%}")
print(study.pooled().total_order.to_pandas().round(2).to_string())
