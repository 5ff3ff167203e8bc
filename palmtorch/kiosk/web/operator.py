"""The operator's pages: people, events and health."""

import math
from dataclasses import asdict
from datetime import datetime
from itertools import chain
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Cookie, Depends, FastAPI, Form, Query, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse
from pydantic import BaseModel

from palmtorch.errors import InputError, PalmtorchError
from palmtorch.kiosk.admin.credentials import spaced
from palmtorch.kiosk.records.events import EventFilter, EventKind, as_csv
from palmtorch.kiosk.records.lockouts import SHARED
from palmtorch.kiosk.service import Kiosk
from palmtorch.kiosk.web.sessions import Session, Sessions
from palmtorch.kiosk.web.site import new_site, page, templates

_COOKIE = "palmtorch_operator"
_ROWS = 100

templates.filters["when"] = lambda time: f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M:%S}"
templates.filters["minutes"] = lambda seconds: f"{math.ceil(seconds / 60)} min"


class _SignedOutError(Exception):
    pass


class Details(BaseModel):
    id: str = ""
    name: str = ""
    hours: str = ""
    expires: str = ""
    card: str = ""

    @property
    def text(self) -> dict[str, Any]:
        return self.model_dump(exclude={"id"})


class OperatorRequest:
    """One request of an operator who is signed in."""

    def __init__(
        self, request: Request, desk: str, cookie: Annotated[str, Cookie(alias=_COOKIE)] = ""
    ) -> None:
        self.sessions: Sessions = request.app.state.sessions
        if not (session := self.sessions.resume(desk, cookie)):
            raise _SignedOutError
        self.session: Session = session
        self.kiosk: Kiosk = request.app.state.kiosk
        self.admin = self.kiosk.admin
        request.state.desk = self

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        message, self.session.message = self.session.message, None
        faults = {
            part: health for part, health in self.kiosk.health_status.parts.items() if not health.ok
        }
        common = {"config": self.kiosk.config, "base": f"/desk/{self.session.desk}"}
        return page(template, status, **common | {"message": message, "faults": faults} | values)

    def go(self, place: str, **message: str) -> Response:
        self.session.message = message or None
        return RedirectResponse(f"/desk/{self.session.desk}/{place}", 303)

    def invited(self, person_id: str, code: str) -> Response:
        text = f"Give this code to {person_id.strip()}. It works once, and is shown only now."
        return self.go("people", text=text, code=spaced(code))


SignedIn = Annotated[OperatorRequest, Depends()]
Field = Annotated[str, Form()]
Place = Annotated[int, Query(ge=0, lt=2**62)]
_desk = APIRouter(prefix="/desk/{desk}")


def operator_site(kiosk: Kiosk) -> FastAPI:
    app = new_site()
    app.state.kiosk, app.state.sessions = kiosk, Sessions(kiosk.admin)
    app.include_router(_desk)

    def sign_in_page(error: str = "", status: int = 200) -> Response:
        return page("sign_in.html", status, error=error, ready=bool(kiosk.admin.password_hash))

    @app.get("/")
    def front() -> Response:
        return sign_in_page()

    @app.post("/")
    def sign_in(password: Field = "") -> Response:
        try:
            session = app.state.sessions.sign_in(password)
        except InputError as error:
            return sign_in_page(str(error), 403)
        path = f"/desk/{session.desk}"
        response = RedirectResponse(f"{path}/people", 303)
        response.set_cookie(_COOKIE, session.cookie, path=path, httponly=True, samesite="strict")
        return response

    @app.exception_handler(_SignedOutError)
    def signed_out(_request: Request, _error: Exception) -> Response:
        return RedirectResponse("/", 303)

    @app.exception_handler(PalmtorchError)
    def failed(request: Request, error: Exception) -> Response:
        status = 400 if isinstance(error, InputError) else 503
        if desk := getattr(request.state, "desk", None):
            return desk.page("failed.html", status, error=str(error))
        return page("sign_in.html", status, error="The records cannot be read.", ready=True)

    return app


@_desk.get("/people")
def people(at: SignedIn, search: str = "", skip: Place = 0) -> Response:
    return _people_page(at, search, skip)


@_desk.post("/people")
def invite(at: SignedIn, details: Annotated[Details, Form()]) -> Response:
    try:
        return at.invited(details.id, at.admin.invite(details.id, **details.text))
    except InputError as error:
        return _people_page(at, form=details, error=str(error))


def _people_page(
    at: OperatorRequest,
    search: str = "",
    skip: int = 0,
    form: Details | None = None,
    error: str = "",
) -> Response:
    words = search.strip().casefold()
    found = [
        each
        for each in at.admin.roster()
        if words in f"{each.person.id} {each.person.name} {each.standing}".casefold()
    ]
    more = urlencode({"search": search, "skip": skip + _ROWS}) if found[skip + _ROWS :] else ""
    values = {"listings": found[skip : skip + _ROWS], "total": len(found), "more": more}
    status = 400 if error else 200
    return at.page(
        "people.html", status, search=search, form=form or Details(), error=error, **values
    )


@_desk.get("/person")
def person(at: SignedIn, id: str = "") -> Response:
    return _person_page(at, id)


@_desk.post("/person")
def change(at: SignedIn, details: Annotated[Details, Form()]) -> Response:
    try:
        at.admin.change(details.id, **details.text)
    except InputError as error:
        return _person_page(at, details.id, details, str(error))
    return at.go(f"person?{urlencode({'id': details.id})}", text="Saved.")


def _person_page(
    at: OperatorRequest, person_id: str, form: Details | None = None, error: str = ""
) -> Response:
    listing = next((each for each in at.admin.roster() if each.person.id == person_id), None)
    if listing is None:
        raise InputError(f"Nobody has the ID '{person_id[:40]}'.")
    events = list(at.admin.records.events.find(EventFilter(person=person_id), limit=10))
    values = {"listing": listing, "form": form or listing.person, "events": events}
    return at.page("person.html", 400 if error else 200, error=error, **values)


@_desk.post("/person/{action}")
def act(
    at: SignedIn,
    action: Literal["suspend", "resume", "clear-lockout", "invite-again", "delete"],
    id: Field = "",
) -> Response:
    match action:
        case "invite-again":
            return at.invited(id, at.admin.invite(id, again=True))
        case "delete":
            at.admin.delete(id)
            return at.go("people", text=f"{id} is deleted, with their palm and pictures.")
        case "clear-lockout":
            at.admin.clear_lockout(id)
        case _:
            at.admin.suspend(id, action == "suspend")
    place = "health" if id in SHARED else f"person?{urlencode({'id': id})}"
    return at.go(place, text="Done. It takes effect at once.")


@_desk.get("/events")
def events(at: SignedIn, wanted: Annotated[EventFilter, Depends()], before: Place = 0) -> Response:
    found = list(at.admin.records.events.find(wanted, before=before or None, limit=_ROWS + 1))
    older = found[_ROWS - 1].number if len(found) > _ROWS else None
    values = {"events": found[:_ROWS], "older": older, "query": urlencode(asdict(wanted))}
    return at.page("events.html", wanted=wanted, kinds=list(EventKind), **values)


@_desk.get("/events.csv")
def export(at: SignedIn, wanted: Annotated[EventFilter, Depends()]) -> Response:
    pieces = as_csv(at.admin.records.events.find(wanted))
    download = {"Content-Disposition": 'attachment; filename="events.csv"'}
    # Excel needs the byte-order mark to read UTF-8.
    return StreamingResponse(chain("\ufeff", pieces), media_type="text/csv", headers=download)


@_desk.get("/health")
def health(at: SignedIn) -> Response:
    waits = {subject: at.admin.records.lockouts.wait(subject) for subject in SHARED}
    return at.page("health.html", parts=at.kiosk.health_status.parts, waits=waits)


@_desk.post("/health/{action}")
def check(at: SignedIn, action: Literal["check", "confirm-clock"]) -> Response:
    if action == "confirm-clock":
        at.admin.confirm_clock()
    at.kiosk.monitor.check_now()
    return at.go("health", text="Checked just now.")


@_desk.post("/sign-out")
def sign_out(at: SignedIn) -> Response:
    at.sessions.sign_out(at.session)
    response = RedirectResponse("/", 303)
    response.delete_cookie(_COOKIE, f"/desk/{at.session.desk}")
    return response
