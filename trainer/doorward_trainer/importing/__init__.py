"""People and their rules, from a spreadsheet."""
