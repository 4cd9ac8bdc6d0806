"""The site's copy of its doors' audit logs, and what can be learnt from it."""
