"""One module for each kind of study, named after it, with a class `File`."""
