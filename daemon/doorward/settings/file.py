"""Reading a TOML file into typed settings, with errors that name the setting and the cure."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from doorward.errors import DoorwardError
from doorward.formats.signing import decode_public_key

MAX_FILE_BYTES = 2**20


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character; take it out")
    folder: Path = info.context or Path()
    return folder / path


def _first_line_of_file(name: object, info: ValidationInfo) -> str:
    if not isinstance(name, str):
        raise ValueError("give the file's path in quotes")
    path = _beside_the_file(Path(name), info)
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readline(MAX_FILE_BYTES).rstrip("\r\n")
    except OSError as error:
        raise ValueError(f"cannot read {path} ({error.strerror}); check the path") from error
    except UnicodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; check the path") from error


def _key_in_file(name: object, info: ValidationInfo) -> Ed25519PublicKey:
    try:
        return decode_public_key(_first_line_of_file(name, info).strip())
    except DoorwardError as error:
        raise ValueError(f"{name} holds no public key; copy the .pub file again") from error


def _written_key(text: object) -> Ed25519PublicKey:
    try:
        return decode_public_key(str(text))
    except DoorwardError as error:
        raise ValueError("this is no public key; take the line from the door file again") from error


def _one_topic(topic: str) -> str:
    if not 0 < len(topic) <= 256 or not topic.isprintable() or "+" in topic or "#" in topic:
        raise ValueError("give one MQTT topic of up to 256 characters, without + or #")
    return topic


def _one_level(name: str) -> str:
    if not 0 < len(name) <= 100 or not name.isprintable() or set(name) & set("/+#") or name != name.strip():
        raise ValueError("it becomes part of a topic, so give 1 to 100 characters without /, + or #")
    return name


LocalPath = Annotated[Path, Field(strict=False), AfterValidator(_beside_the_file)]
# These two are paths in the file, and that file's content once read.
SecretInFile = Annotated[str, PlainValidator(_first_line_of_file)]
KeyInFile = Annotated[Ed25519PublicKey, PlainValidator(_key_in_file)]
WrittenKey = Annotated[Ed25519PublicKey, PlainValidator(_written_key)]
Topic = Annotated[str, AfterValidator(_one_topic)]
TopicLevel = Annotated[str, AfterValidator(_one_level)]
Pin = Annotated[int, Field(ge=0, le=27)]  # Broadcom numbering


class Section(BaseModel):
    """A table of settings. Types are not guessed: `"no"` is not false, and `true` is not 1."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_names(cls, table: object) -> object:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in table if isinstance(table, dict) else ():
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1)
                cure = f"did you mean `{close[0]}`?" if close else f"this table takes {', '.join(known)}"
                raise ValueError(f"there is no setting `{name}` here; {cure}")
        return table

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_text(path), path)

    @classmethod
    def parse(cls, text: str, path: Path) -> Self:
        """`path` is named in errors, and relative paths start from it."""
        table = parse_table(text, path)
        try:
            return cls.model_validate(table, context=path.absolute().parent)
        except ValidationError as error:
            faults = "\n".join(f"  {_describe(fault, table)}" for fault in error.errors())
            raise DoorwardError(f"{path} needs correcting (see docs/settings.md):\n{faults}") from error


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise DoorwardError(f"{path} is over the limit of 1 MB for settings. Check the path.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise DoorwardError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise DoorwardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def parse_table(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise DoorwardError(f"{path} is not valid TOML: {error}. Text needs straight quotes.") from error


def _describe(fault: ErrorDetails, table: dict[str, Any]) -> str:
    names = [f"#{part + 1}" if isinstance(part, int) else part for part in fault["loc"] if part != "[key]"]
    lock = table.get("lock")
    if names[:1] == ["lock"] and isinstance(lock, dict) and names[1:2] == [lock.get("kind")]:
        del names[1]  # pydantic puts the kind into the path
    match fault["type"]:
        case "missing":
            message = "this is required; add it"
        case "union_tag_not_found":
            message = 'add `kind`, such as kind = "shelly"'
        case "union_tag_invalid":
            message = f"`kind` should be one of {fault['ctx']['expected_tags']}"
        case "model_type" | "model_attributes_type" | "dict_type":
            message = "this should be a table, under a heading in square brackets"
        case "value_error":
            message = fault["msg"].removeprefix("Value error, ")
        case _:
            message = f"{fault['msg'].replace('Input should', 'this should')}, not {fault['input']!r:.60}"
    return f"{'.'.join(names)}: {message}" if names else message
