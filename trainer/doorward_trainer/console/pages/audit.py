"""Searching and exporting the audit records."""

from datetime import date

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue

from doorward_trainer.console.pages.common import desk, operator
from doorward_trainer.records.search import KINDS, Search, export_csv, find

PAGE_RECORDS = 50

pages = Blueprint("audit", __name__)


@pages.get("/audit")
def search() -> ResponseReturnValue:
    copy, state = desk().copy, desk().site.now().state
    before = request.args.get("before", type=int)
    if not 0 <= (before or 0) < 2**63:
        abort(400, "There is no such page.")
    records = list(find(copy, state, _search(), limit=PAGE_RECORDS + 1, before=before))
    return render_template(
        "audit.html",
        records=records[:PAGE_RECORDS],
        more=len(records) > PAGE_RECORDS,
        query={name: request.args[name] for name in _PARTS if request.args.get(name)},
        kinds=KINDS,
        doors=copy.doors(),
        log_is_faulty=any(list(find(copy, state, Search(kind="log-faults"), limit=1))),
        fetch_faults=desk().fetch_faults,
    )


@pages.get("/audit.csv")
def export() -> ResponseReturnValue:
    state, wanted = desk().site.now().state, _search()
    desk().copy.note("export", {"by": operator()})
    return Response(
        export_csv(find(desk().copy, state, wanted), state),
        mimetype="text/csv",
        headers={"Content-Disposition": 'attachment; filename="doorward-audit.csv"'},
    )


_PARTS = ("door", "person", "kind", "attempt", "from", "until")


def _search() -> Search:
    door, person, kind, attempt, *days = (request.args.get(name, "").strip() or None for name in _PARTS)
    if kind and kind not in KINDS:
        abort(400, "There is no such kind of record.")
    try:
        first_day, last_day = (date.fromisoformat(day) if day else None for day in days)
    except ValueError:
        abort(400, "Write a day as 2030-06-30.")
    return Search(door, person, kind, attempt, first_day, last_day)
