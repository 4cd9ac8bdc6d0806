"""What every request must pass: the right host, the same origin, a login, and the right to change things."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from flask import Flask, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask.wrappers import Response

from doorward_trainer.console.sessions import Session, Sessions, TooManyFailuresError
from doorward_trainer.records.copy import AuditCopy

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def current_session() -> Session:
    session: Session = g.session
    return session


@dataclass(frozen=True)
class Guard:
    sessions: Sessions
    copy: AuditCopy
    hosts: Collection[str]  # in lower case; `*.` stands for one label, as in a certificate
    tls: bool

    def protect(self, app: Flask) -> None:
        app.before_request(self._check_source)
        app.before_request(self._check_session)
        app.after_request(_add_headers)
        app.add_url_rule("/login", "login", self._login, methods=["GET", "POST"])
        app.add_url_rule("/logout", "logout", self._logout, methods=["POST"])

    @property
    def _cookie(self) -> str:
        # Browsers share cookies between the ports of a host.
        return f"{'__Host-' * self.tls}doorward-{request.environ['SERVER_PORT']}"

    def _check_source(self) -> None:
        # A page elsewhere can point its own name at this address, but cannot change the name that is sent.
        host = request.headers.get("Host", "").lower()
        name = (host[1:].partition("]") if host.startswith("[") else host.partition(":"))[0]
        if name not in self.hosts and f"*.{name.partition('.')[2]}" not in self.hosts:
            abort(400, "The console does not answer to that name. Use the address that it printed.")
        is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        from_elsewhere = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        ours = f"{'https' if self.tls else 'http'}://{host}"
        if (from_elsewhere and not is_link) or request.headers.get("Origin", ours) != ours:
            abort(403, "Another site sent this request, so it was refused.")

    def _check_session(self) -> ResponseReturnValue | None:
        if request.endpoint in ("static", "login"):
            return None
        session = self.sessions.find(request.cookies.get(self._cookie, ""))
        if session is None:
            return redirect(url_for("login"), 303)
        g.session = session
        if request.method not in ("GET", "HEAD"):
            if not hmac.compare_digest(request.form.get("token", "").encode(), session.form_token.encode()):
                abort(403, "This form is from an earlier login. Reload the page, and try again.")
            if session.login.read_only and request.endpoint != "logout":
                abort(403, "Your login may look, but not change anything.")
        return None

    def _login(self) -> ResponseReturnValue:
        name = request.form.get("name", "")[:200]
        page = partial(render_template, "login.html", name=name)
        if request.method != "POST":
            return page()
        try:
            session = self.sessions.start(name, request.form.get("password", ""), request.remote_addr or "")
        except TooManyFailuresError as error:
            return page(fault=str(error)), 429
        if session is None:
            return page(fault="The name or the password is wrong."), 403
        self.copy.note("login", {"by": session.login.name, "address": request.remote_addr})
        response = redirect("/", 303)
        response.set_cookie(self._cookie, session.cookie, secure=self.tls, httponly=True, samesite="Strict")
        return response

    def _logout(self) -> ResponseReturnValue:
        self.sessions.end(current_session())
        return redirect(url_for("login"), 303)


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
