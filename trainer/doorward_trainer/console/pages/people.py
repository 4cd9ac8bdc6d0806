"""People, their rules, their enrolment and their erasure."""

from flask import Blueprint, abort, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from doorward.errors import DoorwardError
from doorward.formats.roster import Member
from doorward_trainer.console.desk import NotPushedError
from doorward_trainer.console.enrolments import Enrolments
from doorward_trainer.console.pages.common import desk, operator, tell, telling_faults
from doorward_trainer.console.rules_form import fingerprint, form_of, member_of
from doorward_trainer.console.site_view import Listed, invitation_key, listing
from doorward_trainer.importing.plan import known_doors
from doorward_trainer.records.search import Search, find
from doorward_trainer.records.trends import history
from doorward_trainer.site.enrolment import CONSENT_STATEMENT
from doorward_trainer.site.folder import Site
from doorward_trainer.site.state import SiteState, folded

PAGE_PEOPLE = 50
PLOTTED_ATTEMPTS = 60

pages = Blueprint("people", __name__)


@pages.get("/people")
def index() -> ResponseReturnValue:
    falling = {key for key, trend in desk().trends().items() if trend.falling}
    text, show = folded(request.args.get("q", "")), request.args.get("show", "")
    everyone = list(desk().site.now().people.values())
    views = {
        "": everyone,
        "falling": [each for each in everyone if each.key in falling],
        "waiting": [each for each in everyone if each.person is None],
        "suspended": [each for each in everyone if each.member.suspended],
    }
    found = [
        each for each in views.get(show, everyone) if text in folded(each.member.name) or text == each.key
    ]
    start = max(request.args.get("start", 0, type=int), 0)
    return render_template(
        "people.html",
        people=found[start : start + PAGE_PEOPLE],
        total=len(found),
        start=start,
        step=PAGE_PEOPLE,
        counts={name: len(view) for name, view in views.items()},
        falling=falling,
    )


@pages.route("/people/new", methods=["GET", "POST"], defaults={"key": None})
@pages.route("/people/<key>", methods=["GET", "POST"])
def person(key: str | None) -> ResponseReturnValue:
    who = None if key is None else _listed(desk().site.now().people, key)
    if request.method != "POST":
        return _page(who, form_of(who.member) if who else MultiDict({"where": "all", "pace": "1"}))
    try:
        member = member_of(request.form)
        with desk().changing(operator()) as site:
            key = _save(site, key, member)
        tell("The rules are saved." if who else f"{member.name} is added. Now enrol them at a door.")
    except NotPushedError as error:
        tell(str(error), "bad")
    except DoorwardError as error:
        tell(f"Nothing was saved: {error}", "bad")
        return _page(who, request.form), 422
    return redirect(url_for(".person", key=key), 303)


@pages.post("/people/<key>/forget")
def forget(key: str) -> ResponseReturnValue:
    with telling_faults():
        with desk().changing(operator()) as site:
            who = _listed(listing(site.state), key)
            if who.person:
                site.forget(key)
            else:
                site.commit(site.state.without_invitation(who.member.name))
        desk().trends()  # drops their first scores
        tell(f"{who.member.name} is erased from the site. Rollout shows which doors have confirmed it.")
    return redirect(url_for(".index"), 303)


@pages.post("/people/<key>/enrol")
def enrol(key: str) -> ResponseReturnValue:
    who = _listed(desk().site.now().people, key)
    with telling_faults():
        if not who.person and not request.form.get("consent"):
            raise DoorwardError("Nobody is enrolled without consent.")
        lookalike = bool(request.form.get("lookalike"))
        started = _enrolments().start(who, request.form["door"], operator(), lookalike=lookalike)
        return redirect(url_for(".enrolment", enrolment_id=started.id), 303)
    return redirect(url_for(".person", key=key), 303)


@pages.get("/enrolments/<enrolment_id>")
def enrolment(enrolment_id: str) -> ResponseReturnValue:
    found = _enrolments().find(enrolment_id) or abort(404, "That enrolment is over.")
    who, door = desk().site.now().people.get(found.key), desk().live.doors().get(found.door)
    return render_template("enrolment.html", enrolment=found, who=who, door=door)


def _enrolments() -> Enrolments:
    found: Enrolments = current_app.extensions["enrolments"]
    return found


def _listed(people: dict[str, Listed], key: str) -> Listed:
    return people.get(key) or abort(404, "There is no such person. They may have been forgotten.")


def _page(who: Listed | None, form: MultiDict[str, str]) -> str:
    state, live = desk().site.now().state, desk().live.doors()
    person_id = who.key if who and who.person else None
    return render_template(
        "person.html",
        who=who,
        form=form,
        doors=sorted({*known_doors(state), *live}, key=str.casefold),
        enrolling_doors=[name for name in state.doors if name in live and live[name].online],
        consent=CONSENT_STATEMENT,
        trend=person_id and desk().trends().get(person_id),
        scores=person_id and [fused for _, fused in history(desk().copy, person_id, PLOTTED_ATTEMPTS)],
        records=person_id and list(find(desk().copy, state, Search(person=person_id), limit=8)),
    )


def _save(site: Site, key: str | None, member: Member) -> str:
    """Return the person's key, which follows their name until they enrol."""
    before = None if key is None else _listed(listing(site.state), key)
    if before and request.form.get("seen") != fingerprint(before.member):
        raise DoorwardError("someone has changed these rules meanwhile. Open the page again.")
    _check_distinct(site.state, key, member)
    if before and before.person:
        if member != before.member:
            site.set_member(before.key, member)
        return before.key
    state = site.state.without_invitation(before.member.name) if before else site.state
    state.check_member(member)
    site.commit(state.changed(invited=(*state.invited, member)))
    return invitation_key(state, member)


def _check_distinct(state: SiteState, key: str | None, member: Member) -> None:
    for other in listing(state).values():
        if other.key != key and folded(other.member.name) == folded(member.name):
            raise DoorwardError(
                f"there is already a {other.member.name}. Give a namesake a name that differs."
            )
