"""A first door.toml, for a door on the same machine as its site."""

import importlib.util
from pathlib import Path

from doorward.formats.archive import write_atomically
from doorward_trainer.site.folder import PUBLIC_KEY_FILE, RELEASE_FOLDER

_SETTINGS = """\
# Start this door with: doorward-daemon run --config door.toml
# Paths are relative to this file.
door = "front"
release = "{release}"
site_key = "{site_key}"
state = "door-state"

# The door decides and logs, but opens nothing. To let it open, fill in [lock] and delete this line.
watch_only = true

# [lock]
# kind = "zigbee2mqtt"  # or nuki, shelly, tasmota, esphome, doorward, custom
# name = "front_door_lock"

[broker]
host = "127.0.0.1"
# username = "doorward"
# password_file = "broker.password"

[camera]
source = "{camera}"  # "picamera2" for a Raspberry Pi's camera, "usb" for a webcam
"""


def write_starter_settings(site: Path) -> Path:
    path = site / "door.toml"
    camera = "picamera2" if importlib.util.find_spec("picamera2") else "usb"
    settings = _SETTINGS.format(release=RELEASE_FOLDER, site_key=PUBLIC_KEY_FILE, camera=camera)
    write_atomically(path, settings.encode())
    return path
