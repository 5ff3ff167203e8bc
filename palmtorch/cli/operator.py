import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from palmtorch.cli.console import EXIT_REJECTED, print_json, print_table, say, warn
from palmtorch.cli.options import JsonOption
from palmtorch.errors import InputError

if TYPE_CHECKING:
    from palmtorch.kiosk.admin.service import AdminService
    from palmtorch_hardware import Health

app = typer.Typer(help="Look after a kiosk: its people, events and health.", no_args_is_help=True)

File = Annotated[Path, typer.Option("--config", envvar="PALMTORCH_KIOSK", help="The settings.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="1 to 12 digits.")]
Name = Annotated[str | None, typer.Option(help="Only the operator sees it.")]
Hours = Annotated[str | None, typer.Option(help="Such as 'Mon-Fri 08:00-18:00'.")]
Expires = Annotated[str | None, typer.Option(help="The last day of access, as 2031-12-31.")]
Card = Annotated[str | None, typer.Option(help="The number to report to an OSDP panel.")]
DEFAULT_FILE = Path("kiosk.toml")


def _admin(file: Path) -> "AdminService":
    from palmtorch.kiosk.admin.service import AdminService
    from palmtorch.kiosk.config import load_config

    return AdminService(load_config(file))


def report_health(parts: "dict[str, Health]", as_json: bool) -> None:
    """Print the findings, and exit with 1 if any is a fault."""
    well = all(health.ok for health in parts.values())
    if as_json:
        print_json({"ok": well, "checks": {part: vars(health) for part, health in parts.items()}})
    else:
        rows = [(part, "ok" if h.ok else "FAULT", h.detail) for part, h in parts.items()]
        print_table(("Part", "State", "Detail"), rows)
    raise typer.Exit(0 if well else EXIT_REJECTED)


@app.command()
def init(file: File = DEFAULT_FILE) -> None:
    """Write a settings file to start from."""
    from importlib.resources import files

    if file.exists():
        raise InputError(f"{file}: already exists, and is left as it is")
    file.write_bytes(files("palmtorch.kiosk").joinpath("example.toml").read_bytes())
    say(f"Wrote {file}. Name your lock and camera in it, then run `palmtorch operator password`.")


@app.command()
def password(file: File = DEFAULT_FILE) -> None:
    """Set the password of the operator's page, as typed or as one line on stdin."""
    with _admin(file) as admin:
        if sys.stdin.isatty():
            chosen = typer.prompt("New password", hide_input=True, confirmation_prompt=True)
        else:
            chosen = sys.stdin.readline().rstrip("\r\n")
        admin.set_password(chosen)
    say("The password is set, and everybody is signed out.")


@app.command()
def invite(
    person_id: Id,
    name: Name = None,
    hours: Hours = None,
    expires: Expires = None,
    card: Card = None,
    again: Annotated[bool, typer.Option("--again", help="Delete their palm and PIN.")] = False,
    file: File = DEFAULT_FILE,
    as_json: JsonOption = False,
) -> None:
    """Make the one-time code with which a person enrols at the kiosk."""
    from palmtorch.kiosk.admin.credentials import spaced

    with _admin(file) as admin:
        details = {"name": name, "hours": hours, "expires": expires, "card": card}
        code = admin.invite(person_id, again=again, **details)
        days = admin.config.enrolment.code_days
    if as_json:
        print_json({"id": person_id.strip(), "code": code, "days": days})
    else:
        say(f"The code for {person_id} is {spaced(code)}. It works once, within {days} days.")


@app.command()
def people(file: File = DEFAULT_FILE, as_json: JsonOption = False) -> None:
    """List everybody."""
    with _admin(file) as admin:
        roster = admin.roster()
    shown = ("id", "name", "hours", "expires", "card")
    rows = [
        {key: getattr(each.person, key) for key in shown}
        | {"standing": each.standing, "lockout_seconds": round(each.wait)}
        for each in roster
    ]
    if as_json:
        print_json({"people": rows})
    else:
        header = ("ID", "Name", "Hours", "Last day", "Card", "Standing", "Lockout (s)")
        print_table(header, ([str(value or "") for value in row.values()] for row in rows))


@app.command()
def change(
    person_id: Id,
    name: Name = None,
    hours: Hours = None,
    expires: Expires = None,
    card: Card = None,
    file: File = DEFAULT_FILE,
) -> None:
    """Change a person's details. Empty text clears one."""
    if name is hours is expires is card is None:
        raise InputError("Give --name, --hours, --expires or --card.")
    with _admin(file) as admin:
        admin.change(person_id, name=name, hours=hours, expires=expires, card=card)
    say(f"Changed {person_id}.")


@app.command()
def suspend(person_id: Id, file: File = DEFAULT_FILE) -> None:
    """Keep a person out, from this moment."""
    with _admin(file) as admin:
        admin.suspend(person_id)
    say(f"Suspended {person_id}.")


@app.command()
def resume(person_id: Id, file: File = DEFAULT_FILE) -> None:
    """End a suspension."""
    with _admin(file) as admin:
        admin.suspend(person_id, False)
    say(f"Resumed {person_id}.")


@app.command()
def clear_lockout(
    subject: Annotated[str, typer.Argument(metavar="ID", help="Or palm-only, or codes.")],
    file: File = DEFAULT_FILE,
) -> None:
    """End the wait that failures have brought."""
    with _admin(file) as admin:
        admin.clear_lockout(subject)
    say(f"Cleared the lockout of {subject}.")


@app.command()
def delete(person_id: Id, file: File = DEFAULT_FILE) -> None:
    """Delete a person for good, with their palm and collected pictures."""
    with _admin(file) as admin:
        admin.delete(person_id)
    say(f"Deleted {person_id}.")


@app.command()
def events(
    kind: Annotated[str, typer.Option("--event", help="Such as admitted or refused.")] = "",
    person_id: Annotated[str, typer.Option("--id", help="Only this person's.")] = "",
    since: Annotated[str, typer.Option(help="The first day, as 2031-12-01.")] = "",
    until: Annotated[str, typer.Option(help="The last day.")] = "",
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="50 in a table, and otherwise all.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV on stdout.")] = False,
    file: File = DEFAULT_FILE,
    as_json: JsonOption = False,
) -> None:
    """Show the log, newest first."""
    from palmtorch.kiosk.records import events as log

    with _admin(file) as admin:
        most = limit or (-1 if as_csv or as_json else 50)
        found = admin.records.events.find(
            log.EventFilter(kind, person_id, since, until), limit=most
        )
        if as_json:
            print_json({"events": [event.fields() for event in found]})
        elif as_csv:
            sys.stdout.writelines(log.as_csv(found))
        else:
            rows = [list(map(str, event.fields().values())) for event in found]
            print_table(("Time", "Event", "ID", "Detail", "Count"), rows)
            if len(rows) == most:
                warn(f"These are the newest {most}. Use --limit or --csv for more.")


@app.command()
def health(file: File = DEFAULT_FILE, as_json: JsonOption = False) -> None:
    """Show how the running kiosk is doing. Exits with 1 if anything is at fault."""
    from palmtorch.kiosk.health.status import running_health

    with _admin(file) as admin:
        report_health(running_health(admin.records), as_json)


@app.command()
def confirm_clock(file: File = DEFAULT_FILE) -> None:
    """Tell the kiosk that the computer's date is right, after it has jumped."""
    with _admin(file) as admin:
        admin.confirm_clock()
    say("The clock is confirmed.")


@app.command()
def export_attempts(
    out: Annotated[Path, typer.Option(help="A new folder.")],
    trust_ids: Annotated[
        bool, typer.Option("--trust-ids", help="List unrecognised hands under the ID typed.")
    ] = False,
    file: File = DEFAULT_FILE,
) -> None:
    """Write the collected attempts, unencrypted, as a database for `evaluate`."""
    from palmtorch.kiosk.admin.collection import AttemptCollection

    with _admin(file) as admin:
        counts = AttemptCollection(admin).export(out, trust_ids=trust_ids)
    told = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
    say(f"Wrote {out}: {told or 'no attempts, since none were collected'}.")
