"""One module for each demo, named after it, with a function `prepare`."""
