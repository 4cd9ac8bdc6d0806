"""Bringing an older copy of a site up to date from its doors, before it may tell them anything."""

from collections.abc import Collection
from dataclasses import dataclass

from doorward.errors import DoorwardError
from doorward.formats.roster import Roster
from doorward_trainer.fleet.doors import close_account, retire_door
from doorward_trainer.fleet.session import Fleet
from doorward_trainer.fleet.upload import Inventory, last_pushed, note_pushed
from doorward_trainer.site.folder import Site


@dataclass(frozen=True)
class Lessons:
    """Each is a list of names."""

    asked: list[str]  # doors
    removed: list[str]  # people of the copy, now erased from it
    lost: list[str]  # people enrolled since, whose recordings the copy lacks
    retired: list[str]  # doors
    added: list[str]  # doors


def catch_up(site: Site, fleet: Fleet, by: str, without: Collection[str] = ()) -> Lessons:
    """Raises DoorwardError unless every paired door answers, except those in `without`, which it retires."""
    before, pushed = site.state, last_pushed(site.folder)
    inventory = fleet.inventory(site)
    if inventory and inventory.serial > pushed:
        _learn_doors(site, inventory)
    skipped = set(map(site.state.door, without))
    asked = [name for name, door in site.state.doors.items() if door.keys and name not in skipped]
    rosters = [roster for name in asked if (roster := _roster_of(site, fleet, name, by))]

    witnesses: list[Roster | Inventory] = [*rosters, *([inventory] if inventory else [])]
    removed = dict.fromkeys([*before.removed, *(person for each in witnesses for person in each.removed)])
    people = {key: person for key, person in before.people.items() if key not in removed}
    state, lost = site.state, []
    newest = max(rosters, key=lambda roster: roster.serial, default=None)
    if newest and newest.serial > pushed:
        # A suspension or an end date must no more be undone than a removal.
        people = {
            key: person.changed(member=newest.members.get(key, person.member))
            for key, person in people.items()
        }
        state = state.changed(rules=newest.rules)
        lost = [
            member.name for key, member in newest.members.items() if key not in before.people.keys() | removed
        ]
    serial = max([state.serial, *(each.serial for each in witnesses)])
    # The copy's release key may be known to a door that has been retired since.
    site.set_keys(site.keys.with_new_release_key())
    site.commit(state.changed(people=people, removed=tuple(removed), serial=serial))
    note_pushed(site.folder, serial)
    retired = [name for name, door in before.doors.items() if door.id in site.state.retired]
    # It may have been stolen and retired since, which a broker that lost its messages cannot tell us.
    for name in sorted(skipped):
        retire_door(site, name)
    ids_before = {door.id for door in before.doors.values()}
    return Lessons(
        asked=asked,
        removed=[person.member.name for key, person in before.people.items() if key in removed],
        lost=lost,
        retired=retired,
        added=[name for name, door in site.state.doors.items() if door.id not in ids_before],
    )


def _learn_doors(site: Site, inventory: Inventory) -> None:
    retired = site.state.retired | inventory.retired
    staged = {name for name, door in site.state.doors.items() if door.on_previous}
    doors = {
        name: door.changed(on_previous=name in staged)
        for name, door in (site.state.doors | inventory.doors).items()
    }
    for name, door in site.state.doors.items():
        if door.id in retired:
            close_account(site.folder, name)
    site.commit(
        site.state.changed(
            doors={name: door for name, door in doors.items() if door.id not in retired}, retired=retired
        )
    )


def _roster_of(site: Site, fleet: Fleet, door: str, by: str) -> Roster | None:
    """The answer is to a fresh request and the roster is signed by the site, so neither can be made up."""
    try:
        signed = fleet.roster(site.keys, door, by)
        return Roster.verify(signed, site.keys.public_keys, f"The roster of {door}") if signed else None
    except DoorwardError as error:
        raise DoorwardError(
            f"Nothing was restored. {error} It may know of removals, so bring it online or, if it is gone, "
            f"add --without {door}, which retires it. "
            "A copy from before `doorward rotate-key` cannot be restored."
        ) from error
