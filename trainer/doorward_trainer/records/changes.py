"""Audit records of changes to a site. They follow from the site itself, so no command can leave one out."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from doorward.errors import DoorwardError
from doorward.formats.roster import Member
from doorward.formats.signing import Record
from doorward_trainer.site.keys import SiteKeys
from doorward_trainer.site.state import SiteState

if TYPE_CHECKING:
    from doorward_trainer.site.folder import Site

Event = tuple[str, Mapping[str, object]]

log = logging.getLogger(__name__)


@contextmanager
def recording(site: "Site", by: str) -> Iterator[None]:
    """Record what the block commits, even if it fails afterwards."""
    state, keys = site.state, site.keys
    try:
        yield
    finally:
        events = list(_of_keys(keys, site.keys))
        if site.state.serial != state.serial:
            events += [*_of_people(state, site.state), *_of_site(state, site.state)]
            record(site.folder, by, *(events or [("renewed", {"serial": site.state.serial})]))
        elif events:
            record(site.folder, by, *events)


def record(folder: Path, by: str, *events: Event) -> None:
    """The deed is done by now, so a fault here must not be taken for its failure."""
    from doorward_trainer.records.copy import AuditCopy  # Commands that only show the site do without it.

    try:
        AuditCopy(folder).note_all((event, {**details, "by": by}) for event, details in events)
    except (DoorwardError, OSError) as error:
        log.error("That was done, but has no audit record. %s", error)


def _of_keys(before: SiteKeys, after: SiteKeys) -> Iterator[Event]:
    if after.rotations != before.rotations:
        yield "key-rotated", {}
    if after.passphrase != before.passphrase:
        yield "passphrase-set" if after.passphrase else "passphrase-removed", {}


def _of_people(before: SiteState, after: SiteState) -> Iterator[Event]:
    for key, person in after.people.items():
        if (earlier := before.people.get(key)) is None:
            yield "enrolled", {"person": key, **_told(person.member)}
            continue
        if person.clips != earlier.clips:
            yield "samples-added", {"person": key}
        if changed := _changed(earlier.member, person.member):
            yield "rules", {"person": key, "changed": changed, **_told(person.member)}
    for key in sorted(before.people.keys() - after.people.keys()):
        yield "forgotten", {"person": key}
    # Those who wait for their enrolment have no id yet, and a record may hold no name.
    if after.invited != before.invited:
        yield "invitations", {"waiting": len(after.invited)}


def _of_site(before: SiteState, after: SiteState) -> Iterator[Event]:
    if changed := _changed(before.rules, after.rules):
        yield "site-rules", after.rules.model_dump(mode="json", include=set(changed))
    if after.models != before.models:
        yield "models", {"models": after.models}
    for key in sorted(after.retired.keys() - before.retired.keys()):
        yield "door-retired", {"at": after.retired[key]}
    for name, door in after.doors.items():
        earlier = before.doors.get(name)
        if earlier is None or earlier.id != door.id:
            yield "door-added", {"at": name}
        elif door.keys and door.keys != earlier.keys:
            yield "door-paired", {"at": name, "fingerprint": door.keys.fingerprint}
        if earlier and earlier.on_previous and not door.on_previous:
            yield "models", {"at": name, "models": after.models}


def _changed(before: Record, after: Record) -> list[str]:
    return [name for name, value in after if value != getattr(before, name)]


def _told(member: Member) -> dict[str, object]:
    """The rules that an audit record may hold."""
    return member.model_dump(mode="json", exclude={"name", "codes"}, exclude_defaults=True)
