"""The doors as they are now, what may be asked of them, and the rollout."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from doorward.door.ports import LockOutcome
from doorward.errors import DoorwardError
from doorward_trainer.console.live import LiveDoor
from doorward_trainer.console.pages.common import desk, operator, tell, telling_faults

pages = Blueprint("doors", __name__)


@pages.get("/")
def live() -> ResponseReturnValue:
    paired = desk().site.now().state.doors
    doors = {name: LiveDoor(name) for name in paired} | desk().live.doors()
    return render_template(
        "live.html",
        doors=[doors[name] for name in sorted(doors, key=str.casefold)],
        paired=paired,
        attempts=desk().live.attempts(),
    )


@pages.post("/doors")
def act() -> ResponseReturnValue:
    door, action = request.form["door"], request.form["action"]
    with telling_faults():
        if not desk().live.doors().get(door, LiveDoor(door)).online:
            raise DoorwardError(f"{door} is offline, so nothing was sent.")
        match action:
            case "unlock":
                outcome = desk().fleet.unlock(desk().keys(), door, operator())
                sent = outcome in (LockOutcome.SENT, LockOutcome.CONFIRMED)
                tell(f"The unlock of {door}: {outcome}.", "good" if sent else "bad")
            case "resume":
                desk().fleet.resume(desk().keys(), door, operator())
                tell(f"The pause at {door} is over.")
            case "inhibit" | "allow":
                desk().feed.request(door, "inhibit/set", b"ON" if action == "inhibit" else b"OFF")
                desk().copy.note(f"{action}-asked", {"at": door, "by": operator()})
            case _:
                abort(400, "There is no such action.")
    return redirect(url_for(".live"), 303)


@pages.get("/rollout")
def rollout() -> ResponseReturnValue:
    return render_template("rollout.html", doors=desk().fleet.doors())


@pages.post("/rollout")
def push() -> ResponseReturnValue:
    with telling_faults():
        with desk().changing(operator()):
            desk().copy.note("push", {"by": operator()})
        tell("The release is on offer. A door that is offline takes it when it returns.")
    return redirect(url_for(".rollout"), 303)
