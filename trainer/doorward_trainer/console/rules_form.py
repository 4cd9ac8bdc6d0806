"""One person's rules, to and from a web form."""

import hashlib

from werkzeug.datastructures import MultiDict

from doorward.formats.roster import Member
from doorward_trainer.importing import cells
from doorward_trainer.site.wording import describe_hours


def fingerprint(member: Member) -> str:
    """Sent back with the form, so that an old page cannot undo what someone has changed since."""
    return hashlib.sha256(member.model_dump_json().encode()).hexdigest()


def form_of(member: Member) -> MultiDict[str, str]:
    return MultiDict(
        [
            ("seen", fingerprint(member)),
            ("name", member.name),
            ("where", "all" if member.doors == "all" else "some"),
            *(("doors", door) for door in (() if member.doors == "all" else member.doors)),
            *(("groups", group) for group in member.groups),
            ("hours", "\n".join(map(describe_hours, member.hours))),
            ("from", str(member.first_day or "")),
            ("until", str(member.last_day or "")),
            ("codes", "\n".join(member.codes)),
            ("pace", str(member.pace).removesuffix(".0")),
            ("suspended", "on" * member.suspended),
        ]
    )


def member_of(form: MultiDict[str, str]) -> Member:
    """Raises DoorwardError."""
    return Member.checked(
        name=form.get("name", ""),
        doors="all" if form.get("where") == "all" else tuple(form.getlist("doors")),
        groups=tuple(form.getlist("groups")),
        hours=cells.hours(form.get("hours", "")),
        first_day=form.get("from") or None,
        last_day=form.get("until") or None,
        codes=tuple(filter(None, map(str.strip, form.get("codes", "").splitlines()))),
        pace=form.get("pace") or 1,
        suspended=bool(form.get("suspended")),
    )
