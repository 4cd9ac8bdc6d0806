"""One module for each `doorward` command."""
