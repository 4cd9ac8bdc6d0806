"""The site's copy of its doors' audit logs, and what can be learnt from it."""

RECORDS_FOLDER = "console"  # in a site
