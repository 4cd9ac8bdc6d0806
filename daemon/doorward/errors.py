"""The error that users see."""


class DoorwardError(Exception):
    """Bad input or a missing part. The message names the file or setting, and the cure."""
