"""Finding commands, kinds of study, built-in models and demos: each is a module in its package."""

import importlib
import pkgutil
from types import ModuleType

from cardiuq.core.errors import unknown_name


def plugin_names(package: str) -> list[str]:
    """The names that users type for the modules of `cardiuq.cli.<package>`."""
    folders = importlib.import_module(f"cardiuq.cli.{package}").__path__
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(folders)]


def load_plugin(package: str, name: object, what: str) -> ModuleType:
    """The module that a user named. `what` says what it is, for the error."""
    spelling = str(name).lower().replace("_", "-")
    if spelling not in plugin_names(package):
        raise unknown_name(what, name, plugin_names(package))
    return importlib.import_module(f"cardiuq.cli.{package}.{spelling.replace('-', '_')}")
