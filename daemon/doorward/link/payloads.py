"""Reading other devices' messages, which may hold anything."""

import json


def value_at(payload: bytes, field: str = "") -> str | None:
    """The text of a JSON field, with dots between nested names, or with no `field` of the whole payload.

    Numbers and booleans are given as JSON writes them. None: there is no such value.
    """
    try:
        if not field:
            return payload.decode().strip()
        value = json.loads(payload)
    except (ValueError, RecursionError):
        return None
    for name in field.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    if isinstance(value, int | float):
        return json.dumps(value)
    return value if isinstance(value, str) else None
