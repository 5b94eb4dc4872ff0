"""cardiuq schema"""

import json


def command() -> None:
    """Print the JSON schema of study files, for editors."""
    from cardiuq.cli.schema import study_schema

    print(json.dumps(study_schema(), indent=1))
