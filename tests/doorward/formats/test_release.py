from datetime import UTC, datetime

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from doorward.errors import DoorwardError
from doorward.formats import signing
from doorward.formats.pack import Pack
from doorward.formats.release import (
    MODEL_FILE,
    ROSTER_FILE,
    Listing,
    Model,
    check_succession,
    decode_template,
    encode_template,
    load_release,
    load_roster,
    write_release,
)
from doorward.formats.roster import Member, Roster, SiteRules

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
PUBLIC = KEY.public_key()
ANA, BEN, SITE = "a" * 16, "b" * 16, "5" * 16
PACK = Pack("default", {"face": {"weights": np.arange(3.0)}})


def roster(**changes):
    fields = {
        "site": SITE,
        "serial": 2,
        "issued_at": datetime(2026, 1, 1, tzinfo=UTC),
        "rules": SiteRules(false_accept_rate=1e-4, time_zone="Europe/Zurich"),
        "members": {ANA: Member(name="Ana"), BEN: Member(name="Ben")},
    }
    return Roster(**fields | changes)


def write(folder, people=(ANA, BEN), **changes):
    templates = {
        person: encode_template({"face": {"grid": np.array([int(person, 16) % 97])}}) for person in people
    }
    networks = {"finder.tflite": b"weights"}
    write_release(folder, KEY, roster(**changes), pack=PACK.encode(), networks=networks, templates=templates)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "release")
    return tmp_path / "release"


def files_in(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*") if path.is_file()}


def test_a_release_reads_back(folder):
    release = load_release(folder, PUBLIC)
    assert release.roster == roster()
    assert release.pack.fingerprint == PACK.fingerprint
    assert release.templates.keys() == {ANA, BEN}
    assert release.templates[BEN].keys() == {"face"}
    assert release.templates[BEN]["face"]["grid"] == int(BEN, 16) % 97
    assert (release.networks_folder / "finder.tflite").read_bytes() == b"weights"


def test_a_release_is_private_to_its_owner(folder):
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}


def test_any_altered_lengthened_or_missing_file_is_refused_by_name(folder):
    assert len(files_in(folder)) == 6
    for path in files_in(folder):
        original = path.read_bytes()
        for content in (original[:-1] + bytes([original[-1] ^ 1]), original + b" ", b""):
            path.write_bytes(content)
            with pytest.raises(DoorwardError, match=path.name):
                load_release(folder, PUBLIC)
        path.unlink()
        with pytest.raises(DoorwardError, match=path.name):
            load_release(folder, PUBLIC)
        path.write_bytes(original)


def test_another_sites_key_is_refused(folder):
    with pytest.raises(DoorwardError, match="another site"):
        load_release(folder, Ed25519PrivateKey.generate().public_key())


def test_a_model_cannot_pose_as_a_roster(folder):
    (folder / ROSTER_FILE).write_bytes((folder / MODEL_FILE).read_bytes())
    with pytest.raises(DoorwardError, match="not a signed roster"):
        load_release(folder, PUBLIC)


def test_parts_of_two_sites_do_not_mix(folder):
    (folder / ROSTER_FILE).write_bytes(roster(site="6" * 16).sign(KEY))
    with pytest.raises(DoorwardError, match="another site than the roster"):
        load_release(folder, PUBLIC)


def test_removal_holds_against_a_model_that_still_has_the_template(folder):
    without_ben = roster(serial=3, members={ANA: Member(name="Ana")}, removed=(BEN,))
    (folder / ROSTER_FILE).write_bytes(without_ben.sign(KEY))
    release = load_release(folder, PUBLIC)
    assert BEN in release.model.templates
    assert release.templates.keys() == {ANA}


def test_the_roster_loads_beside_a_broken_model(folder):
    (folder / MODEL_FILE).write_bytes(b"broken")
    assert load_roster(folder, PUBLIC) == roster()


def test_an_update_leaves_unchanged_files_alone_and_deletes_unlisted_ones(folder):
    before = files_in(folder)
    bens_file = folder / load_release(folder, PUBLIC).model.templates[BEN].path
    write(folder, people=(ANA,), serial=3)
    changed = {path for path, _ in before.items() - files_in(folder).items()}
    assert changed == {bens_file, folder / ROSTER_FILE, folder / MODEL_FILE}
    assert not bens_file.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"serial": 1}, "serial 1"),
        ({"members": {}}, "serial 2"),
        ({"serial": 3, "site": "6" * 16}, "another site"),
        ({"serial": 3, "removed": ()}, "forgets"),
    ],
)
def test_a_roster_gives_way_only_to_a_later_one_that_keeps_its_removals(changes, message):
    removed = {"removed": ("c" * 16,)}
    check_succession(roster(**removed), roster(**removed))
    check_succession(roster(**removed), roster(**removed, serial=3))
    with pytest.raises(DoorwardError, match=message):
        check_succession(roster(**removed), roster(**removed | changes))


@given(st.data())
def test_no_changed_byte_of_a_signed_roster_changes_what_is_read(data):
    signed = bytearray(roster().sign(KEY))
    signed[data.draw(st.integers(0, len(signed) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        read = Roster.verify(bytes(signed), PUBLIC, "roster")
    except DoorwardError:
        return
    assert read == roster()  # only the spare bits of the signature's base64 can change unnoticed


def test_newer_formats_and_unknown_rules_ask_for_an_upgrade():
    class NewerRoster(Roster):
        VERSION = 2

    class RicherRoster(Roster):
        curfew: bool = True

    for kind in (NewerRoster, RicherRoster):
        with pytest.raises(DoorwardError, match=r"[Uu]pgrade Doorward"):
            Roster.verify(kind(**dict(roster())).sign(KEY), PUBLIC, "roster")
    with pytest.raises(DoorwardError, match="Upgrade Doorward"):
        decode_template(PACK.encode(), "template")


def test_an_oversized_document_is_refused(folder):
    with (folder / ROSTER_FILE).open("ab") as file:
        file.truncate(signing.MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(DoorwardError, match="limit of 16 MB"):
        load_roster(folder, PUBLIC)


@pytest.mark.parametrize("name", ["../escape", "a/b", ".hidden", "", "name\n"])
def test_a_networks_name_cannot_leave_its_folder(name):
    with pytest.raises(ValidationError):
        Model(site=SITE, serial=1, pack=Listing.of(b""), networks={name: Listing.of(b"")}, templates={})


@pytest.mark.parametrize("name", ["李 明", "مریم\u200cبیگم", '=1+1 "#/<b>', "O'Brien"])
def test_names_in_any_script_stay_text(name):
    signed = roster(members={ANA: Member(name=name)}).sign(KEY)
    assert Roster.verify(signed, PUBLIC, "roster").members[ANA].name == name


@pytest.mark.parametrize(
    "fields",
    [
        {"name": " "},
        {"name": "two\nlines"},
        {"name": "\x1b[2J"},
        {"name": "a\u202eb"},
        {"pace": float("nan")},
        {"first_day": "2026-02-02", "last_day": "2026-02-01"},
        {"hours": [{"days": [7], "start": "08:00", "end": "09:00"}]},
        {"hours": [{"days": [0], "start": "08:00+01:00", "end": "09:00"}]},
    ],
)
def test_senseless_rules_are_refused(fields):
    with pytest.raises(ValidationError):
        Member(**{"name": "Ana"} | fields)


def test_a_removed_person_cannot_be_a_member():
    with pytest.raises(ValidationError, match="was removed"):
        roster(removed=(BEN,))


def test_a_public_key_survives_as_text():
    assert signing.decode_public_key(signing.encode_public_key(PUBLIC)) == PUBLIC
    with pytest.raises(DoorwardError, match="site key"):
        signing.decode_public_key("not a key")


def test_two_people_cannot_share_a_code():
    members = {ANA: Member(name="Ana", codes=("17",)), BEN: Member(name="Ben", codes=("4", "17"))}
    with pytest.raises(DoorwardError, match="code 17 belongs to two people"):
        roster().changed(members=members)
