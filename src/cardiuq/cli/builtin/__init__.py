"""One module for each built-in model, named after it, with a class `Settings`."""
