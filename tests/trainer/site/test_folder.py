import errno
import itertools
import json
import os
import shutil

import pytest

from doorward.errors import DoorwardError
from doorward_trainer.site.folder import open_site


def id_of(office, name):
    return next(
        person["id"] for person in json.loads(office.run("people", "--json")) if person["name"] == name
    )


def test_only_the_owner_can_read_a_site(office):
    paths = [office.folder, *office.folder.rglob("*")]
    assert [path.name for path in paths if path.stat().st_mode & 0o077] == ["site.pub"]


def test_names_stay_out_of_paths_and_recordings_are_encrypted(office):
    for path, content in office.files().items():
        assert "Benedikt" not in str(path)
        assert b"a recording of" not in content
    with open_site(office.folder) as site:
        contents = [clip.file.content for _, clips in site.recordings() for clip in clips]
    assert contents == ["a recording of Ana Núñez".encode(), b"a recording of Benedikt"]


def test_forgetting_erases_everything_but_the_id(office):
    benedikt = id_of(office, "Benedikt")
    template = office.folder / "release" / office.release().model.templates[benedikt].path
    office.run("forget", "benedikt", typed="y\n")
    release = office.release()
    assert release.roster.removed == (benedikt,)
    assert list(office.members()) == ["Ana Núñez"]
    assert len(release.templates) == 1
    assert not template.exists()
    assert not list(office.folder.rglob(benedikt))
    assert not [path for path, content in office.files().items() if b"Benedikt" in content]


def test_a_copy_of_the_recordings_is_useless_once_the_key_is_erased(office, tmp_path):
    backup = shutil.copytree(office.folder / "people", tmp_path / "backup")
    benedikt, ana = id_of(office, "Benedikt"), id_of(office, "Ana Núñez")
    office.run("forget", "Benedikt", "--yes")
    file = shutil.copy(next((backup / benedikt).iterdir()), office.folder / "people" / ana)
    with open_site(office.folder) as site, pytest.raises(DoorwardError, match="damaged"):
        site.vault.read(ana, file.rpartition("/")[2])


def test_forgetting_asks_first_and_needs_every_name_to_be_known(office):
    office.refused("forget", "Benedikt", typed="n\n")
    assert "Nobody called 'Zoe'" in office.refused("forget", "Benedikt", "Zoe", "--yes")


def test_someone_whose_files_are_damaged_can_be_forgotten(office):
    key = office.folder / "keys" / id_of(office, "Benedikt")
    key.write_bytes(b"damaged")
    assert f"{key} is damaged" in office.refused("release")
    office.run("forget", "Benedikt", "--yes")
    assert list(office.members()) == ["Ana Núñez"]


def test_a_second_command_is_turned_away_but_listing_works(office):
    with open_site(office.folder):
        assert "Another command" in office.refused("rules", "Benedikt", "--suspend")
        assert "Benedikt" in office.run("people")


def test_a_disk_that_fills_at_any_step_leaves_a_working_site(office, tmp_path, monkeypatch):
    outcomes, replace = set(), os.replace
    for step in range(3):
        trial, calls = office.copy(tmp_path / str(step)), itertools.count()

        def replace_until_full(source, target, step=step, calls=calls):
            if next(calls) >= step:
                raise OSError(errno.ENOSPC, "No space left on device", str(target))
            replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace_until_full)
            message = trial.run("forget", "Benedikt", "--yes", fails=True)
        assert "No space left" in message
        assert "Ana Núñez" in trial.members()
        trial.run("release")
        forgotten = "Benedikt" not in trial.members()
        assert forgotten == ("The site has changed" in message)
        outcomes.add(forgotten)
    assert outcomes == {False, True}


def test_what_a_command_left_uncommitted_is_erased(office):
    before = office.files()
    with open_site(office.folder) as site:
        site.vault.store(site.vault.admit(), b"never committed")
        site.vault.store(id_of(office, "Benedikt"), b"nor this")
    assert office.files() == before


def test_a_passphrase_guards_every_change(office, monkeypatch):
    office.run("site", "--passphrase", typed="open sesame\nopen sesame\n")
    assert "does not open" in office.refused("release", typed="open barley\n")
    monkeypatch.setenv("DOORWARD_PASSPHRASE", "open sesame")
    office.run("rules", "Benedikt", "--suspend")
    assert office.members()["Benedikt"].suspended


def test_a_release_is_exported_only_to_a_folder_of_its_own(office, tmp_path):
    serials = []
    for _ in range(2):
        office.run("release", "--out", tmp_path / "stick" / "door")
        serials.append(office.release(tmp_path / "stick" / "door").roster.serial)
    assert serials[0] < serials[1] == office.release().roster.serial

    precious = tmp_path / "home" / "files" / "thesis.txt"
    precious.parent.mkdir(parents=True)
    precious.write_text("years of work")
    assert "Name a new folder" in office.refused("release", "--out", tmp_path / "home")
    assert precious.exists()


def test_a_missing_or_damaged_site_is_named(office, operator_of, tmp_path):
    assert "doorward init" in operator_of(tmp_path / "nowhere").refused("people")
    (office.folder / "site.json").write_text('{"version": 2}')
    assert "site.json is damaged or from a newer Doorward" in office.refused("release")


def test_a_wrong_path_is_named_as_it_was_typed(office, tmp_path):
    absent = tmp_path / "absent"
    assert f"{absent}: No such" in office.run("audit", "--out", absent / "audit.csv", fails=True)
    assert "does not exist" in office.refused("restore", absent)  # before a passphrase is asked for
