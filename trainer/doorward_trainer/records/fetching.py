"""Bringing the site's copy of the audit logs up to date."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from doorward.errors import DoorwardError
from doorward_trainer.fleet.session import Fleet
from doorward_trainer.records.copy import AuditCopy
from doorward_trainer.site.keys import SiteKeys

_PARALLEL_DOORS = 8


def fetch_records(
    copy: AuditCopy, fleet: Fleet, keys: SiteKeys, doors: Iterable[str], by: str
) -> dict[str, str]:
    """Return the fault of each door that did not give its records."""

    def fetch(door: str) -> tuple[str, str]:
        try:
            copy.fetch(door, lambda query: fleet.audit(keys, door, by, query))
        except DoorwardError as error:
            return door, str(error)
        return door, ""

    with ThreadPoolExecutor(_PARALLEL_DOORS) as pool:
        return {door: fault for door, fault in pool.map(fetch, doors) if fault}
