"""The page of a database of runs over a family of models."""

from cardiuq.calibration.database import Database
from cardiuq.report.blocks import Facts, Page, Row, Section, Text, number, with_units
from cardiuq.report.figures import Figure, points

_MOST_MEMBERS, _MOST_RUNS = 24, 200


def page(database: Database) -> Page:
    data, units = database.data, database.info["units"]
    shown = {"member": slice(_MOST_MEMBERS), "run": slice(_MOST_RUNS), "measurement": [0, -1]}
    x, y = data["measurement"].values[[0, -1]]
    figures = [
        Figure(
            [
                points(member[:, 0], member[:, 1], colour=n, marker={"size": 4, "opacity": 0.5})
                for n, member in enumerate(outputs.isel(shown))
            ],
            with_units(x, labels.get(x)),
            with_units(y, labels.get(y)),
            title,
        )
        for title, outputs, labels in (
            ("As simulated", data["outputs"], units),
            ("Normalised by the probes", database.normalised, {}),
        )
    ]
    text = Text("Each colour is a member. The more they overlap when normalised, the better.")
    facts = {"Members": number(data.sizes["member"]), "Runs": number(database.n_runs)}
    return Page("Database", [Section("Runs", text, Row(*figures))], Facts(facts), repr(database))
