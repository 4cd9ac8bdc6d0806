"""The console as a Flask application."""

import json
from collections.abc import Collection
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from flask import Flask, g, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from doorward.errors import DoorwardError
from doorward_trainer.console.desk import Desk
from doorward_trainer.console.enrolments import Enrolments
from doorward_trainer.console.guard import Guard
from doorward_trainer.console.pages import audit, doors, people
from doorward_trainer.console.sessions import Sessions
from doorward_trainer.console.wording import EXPERT_NAMES, REASONS
from doorward_trainer.records.copy import LOG_FAULTS
from doorward_trainer.records.search import other_fields
from doorward_trainer.site.wording import describe_rules, liveness_warning

MAX_FORM_BYTES = 128 * 2**10


def create_app(desk: Desk, hosts: Collection[str], *, tls: bool) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_FORM_BYTES
    app.extensions |= {"desk": desk, "enrolments": Enrolments(desk)}
    Guard(Sessions(desk.site.folder), desk.copy, hosts, tls).protect(app)
    for module in (doors, people, audit):
        app.register_blueprint(module.pages)

    def local(moment: datetime | float) -> datetime:
        instant = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
        return instant.astimezone(ZoneInfo(desk.site.now().state.rules.time_zone))

    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= {
        "local": local,
        "rules": lambda member: describe_rules(member.model_copy(update={"codes": (), "suspended": False})),
        "liveness_warning": liveness_warning,
        "other_fields": other_fields,
        "plain": lambda value: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
    }
    app.jinja_env.globals |= {"EXPERT_NAMES": EXPERT_NAMES, "REASONS": REASONS, "LOG_FAULTS": LOG_FAULTS}

    @app.context_processor
    def for_a_login() -> dict[str, object]:
        if "session" not in g or "failed" in g:
            return {"me": None}
        site, me = desk.site.now(), g.session
        shared = {"state": site.state, "names": site.names, "broker_fault": desk.live.fault}
        return {"me": me, "may_change": not me.login.read_only, **shared}

    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(DoorwardError, _explain)
    return app


def _explain(error: Exception) -> ResponseReturnValue:
    g.failed = True  # The site itself may be what cannot be read.
    text, code = (error.description, error.code) if isinstance(error, HTTPException) else (str(error), None)
    return render_template("fault.html", text=text), code or 500
