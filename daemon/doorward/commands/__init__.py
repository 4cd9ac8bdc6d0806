"""One module for each command of `doorward-daemon`."""
