"""`doorward models fetch`, from a folder, a local wheel and a server on loopback."""

import bz2
import functools
import http.server
import pickle
import shutil
import threading
import zipfile

import pytest
from click.testing import CliRunner

from doorward.errors import DoorwardError
from doorward.face.network_files import DETECTOR, EMBEDDER, LANDMARKER
from doorward.face.networks import Networks
from doorward_trainer.cli import main
from doorward_trainer.networks import fetch
from doorward_trainer.networks.fetch import DLIB_WEIGHTS, ensure_networks


@pytest.fixture(scope="module")
def packed(dlib_weights):
    return bz2.compress(dlib_weights.read_bytes(), 1)


@pytest.fixture
def source(networks, tmp_path):
    """A folder with the two tracking networks."""
    folder = tmp_path / "usb stick"
    folder.mkdir()
    for file in (DETECTOR, LANDMARKER):
        shutil.copy(networks.folder / file.name, folder)
    return folder


@pytest.fixture(autouse=True)
def models(source, tmp_path, monkeypatch):
    """An empty models folder. Both pip and the download can reach `source`, and nothing else."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=source)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(fetch, "DLIB_URL", f"http://127.0.0.1:{server.server_port}/weights.bz2")
        settings = {"DOORWARD_MODELS": tmp_path / "models", "no_proxy": "127.0.0.1", "PIP_NO_INDEX": 1}
        for name, value in {**settings, "PIP_FIND_LINKS": source.as_uri()}.items():
            monkeypatch.setenv(name, str(value))
        yield tmp_path / "models"
        server.shutdown()


def run(*arguments):
    return CliRunner().invoke(main, ["models", "fetch", *map(str, arguments)], catch_exceptions=False)


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("form", ["plain", "packed", "converted"])
def test_a_folder_may_hold_the_embedding_in_any_form(source, models, networks, dlib_weights, packed, form):
    if form == "packed":
        (source / f"{DLIB_WEIGHTS.name}.bz2").write_bytes(packed)
    else:
        shutil.copy(dlib_weights if form == "plain" else networks.folder / EMBEDDER.name, source)
    result = run("--from", source)
    assert (result.exit_code, result.output.count(": checked")) == (0, 3)
    assert Networks.load(models).has_embedding


def test_a_folder_without_the_embedding_says_where_to_get_it_and_keeps_the_rest(source, models):
    result = run("--from", source)
    assert result.exit_code == 1
    assert fetch.DLIB_URL in result.output
    assert not Networks.load(models).has_embedding


def test_a_missing_network_is_named(source):
    (source / LANDMARKER.name).unlink()
    assert f"has no {LANDMARKER.name}" in run("--from", source).output


@pytest.mark.parametrize(("suffix", "complaint"), [("", "SHA-256"), (".bz2", "Cannot read")])
def test_a_wrong_file_is_refused_and_not_kept(source, models, packed, suffix, complaint):
    (source / f"{DLIB_WEIGHTS.name}{suffix}").write_bytes(packed[:5000])
    result = run("--from", source)
    assert result.exit_code == 1
    assert complaint in result.output
    assert names(models) == {DETECTOR.name, LANDMARKER.name}


def test_a_damaged_network_is_never_run_and_is_replaced(source, models):
    ensure_networks(embedding=False, source=source)
    (models / DETECTOR.name).write_bytes(b"rot")
    with pytest.raises(DoorwardError, match=r"damaged.*models fetch"):
        Networks.load()
    ensure_networks(embedding=False, source=source)
    assert DETECTOR.matches((models / DETECTOR.name).read_bytes())


def test_everything_is_downloaded_once(source, models, packed):
    (source / "weights.bz2").write_bytes(packed)
    with zipfile.ZipFile(source / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        about = "mediapipe-0.10.21.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\n")
        for file in (DETECTOR, LANDMARKER):
            wheel.write(source / file.name, f"mediapipe/modules/{file.name}")
    assert run().output.count(": checked") == 3
    shutil.rmtree(source)
    assert run().output.count(": checked") == 3


def test_a_failed_download_names_the_way_round(source, models):
    assert "--from FOLDER" in run().output
    assert names(models) == set()
    ensure_networks(embedding=False, source=source)
    result = run()
    assert "Cannot fetch the face embedding" in result.output
    assert "--from FOLDER" in result.output
    assert names(models) == {DETECTOR.name, LANDMARKER.name}


def test_networks_reach_a_worker_as_their_folder(networks):
    message = pickle.dumps(networks)
    assert len(message) < 1000
    assert pickle.loads(message).has_embedding
