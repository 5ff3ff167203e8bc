from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from palmtorch.cli import options
from palmtorch.cli.console import EXIT_REJECTED, print_json, print_table, say, warn
from palmtorch.errors import InputError
from palmtorch.notes import counted, note_on

if TYPE_CHECKING:
    from palmtorch.gallery.gallery import Gallery

GalleryOption = Annotated[Path, typer.Option("--gallery", help="The gallery file.")]
KeyOption = Annotated[
    Path | None, typer.Option("--key", help="Its key file. By default, its name with .key added.")
]
BackupKeyOption = Annotated[
    Path | None, typer.Option(help="The backup's key file. By default, its name with .key added.")
]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="Any text: 007 is not 7.")]
ImageArgument = Annotated[Path, typer.Argument(help="A whole hand or a cut ROI.")]

app = typer.Typer(
    help="List, remove, import, back up, restore and rebuild enrolled palms.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def open_gallery(path: Path, key: Path | None, *, create: bool = False, **given: Any) -> Gallery:
    from palmtorch.gallery.gallery import Gallery

    is_new = not path.exists()
    gallery = Gallery(path, key=key, create=create, **given)
    if is_new:
        warn(f"Made {gallery.path}. It cannot be read without its key, {gallery.key_path}.")
    return gallery


def new_gallery_recipe(recipe: str | None, model: Path | None, images: list[Any]) -> str:
    from palmtorch.model.choice import as_model, choose

    return str(as_model(choose(None, None, model, "cpu"), recipe, images).recipe)


def finish(gallery: Gallery, as_json: bool, text: str, **fields: Any) -> None:
    """Print what was done, and what the gallery holds or still needs."""
    status = gallery.status
    if as_json:
        print_json({**fields, "gallery": {**vars(status), "ready": status.ready}})
        return
    people = "1 person" if status.people == 1 else f"{status.people:,} people"
    extra = f", {counted(count, 'background palm')}" if (count := status.background_palms) else ""
    holds = f"{people}, {counted(status.palms, 'palm')}{extra} ({status.method}, {status.recipe})"
    say(f"{text} The gallery holds {holds}.".lstrip())
    if status.needs:
        say(f"Not ready: {status.needs}")


@app.command("list")
def list_people(
    path: GalleryOption, key: KeyOption = None, as_json: options.JsonOption = False
) -> None:
    """Show who is enrolled."""
    with open_gallery(path, key, device="cpu") as gallery:
        people = gallery.people()
        if people and not as_json:
            print_table(
                ["ID", "Samples", "Enrolled (UTC)"],
                (
                    [each.id, " + ".join(map(str, each.samples)), f"{each.enrolled:%Y-%m-%d %H:%M}"]
                    for each in people
                ),
            )
            say()
        listing = [{**vars(each), "enrolled": each.enrolled.isoformat()} for each in people]
        finish(gallery, as_json, "", people=listing)


@app.command()
def remove(
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    path: GalleryOption,
    key: KeyOption = None,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
) -> None:
    """Erase people and all their biometric data. Backups keep theirs."""
    with open_gallery(path, key, device=device) as gallery:
        gallery.remove(*ids)
        finish(gallery, as_json, f"Removed {', '.join(ids)}.", removed=ids)


@app.command("import")
def import_database(
    data: options.DataArgument,
    path: GalleryOption,
    key: KeyOption = None,
    samples: Annotated[int | None, typer.Option(help="Use only N images of each palm.")] = None,
    palms: options.PalmsOption = None,
    background: Annotated[
        bool, typer.Option("--background", help="Only help a method to learn; recognise none.")
    ] = False,
    overwrite: options.OverwriteOption = False,
    method: options.MethodOption = None,
    assignments: options.SettingsOption = None,
    model: options.ModelOption = None,
    input: options.InputOption = "auto",
    recipe: options.RecipeOption = None,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
) -> None:
    """Enrol every palm of a folder under its name. Exits with 1 if any is refused."""
    from palmtorch.data.layouts import select
    from palmtorch.progress import progress_bars

    if background and not (method or path.exists()):
        raise InputError("A background is for a method that learns. Name it with --method.")
    database, settings = select(data, palms), options.parse_settings(assignments)
    if not path.exists():
        recipe = new_gallery_recipe(recipe, model, [database.samples[0].image])
    chosen = {"method": method, "settings": settings, "model": model, "recipe": recipe}
    with open_gallery(path, key, create=True, device=device, **chosen) as gallery:
        with progress_bars():
            report = gallery.import_database(
                database, samples=samples, overwrite=overwrite, background=background, input=input
            )
        if not as_json:
            for note in report.notes:
                say(note)
            for reason in dict.fromkeys(report.skipped.values()):
                names = [name for name, why in report.skipped.items() if why == reason]
                say(*note_on(names, "image", f"left out ({reason})"))
            for name, reason in report.refused.items():
                say(f"Refused {name}: {reason}")
        done = f"Added {counted(len(report.enrolled), 'palm')}, refused {len(report.refused):,}."
        finish(gallery, as_json, done, **vars(report))
    raise typer.Exit(EXIT_REJECTED if report.refused else 0)


@app.command()
def backup(
    copy: Annotated[Path, typer.Argument(metavar="BACKUP", help="The file to write.")],
    path: GalleryOption,
    key: KeyOption = None,
    backup_key: BackupKeyOption = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Write a checked copy of the gallery and its key, also while it is in use."""
    with open_gallery(path, key, device="cpu") as gallery:
        copied_key = gallery.backup(copy, key=backup_key, overwrite=overwrite)
        done = f"Saved {copy} and its key, {copied_key}. Whoever has both can read it."
        finish(gallery, as_json, done, backup=str(copy), key=str(copied_key))


@app.command()
def restore(
    copy: Annotated[Path, typer.Argument(metavar="BACKUP", help="A file that `backup` wrote.")],
    path: GalleryOption,
    key: KeyOption = None,
    backup_key: BackupKeyOption = None,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Check a backup, and make it and its key the gallery."""
    from palmtorch.gallery.gallery import Gallery

    Gallery.restore(copy, path, backup_key=backup_key, key=key, overwrite=overwrite)
    with open_gallery(path, key, device="cpu") as gallery:
        finish(gallery, as_json, f"Restored {path}.", restored=str(path))


@app.command()
def rebuild(
    path: GalleryOption,
    key: KeyOption = None,
    method: options.MethodOption = None,
    assignments: options.SettingsOption = None,
    model: options.ModelOption = None,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
) -> None:
    """Make every template again from the stored ROIs, with another method if one is named."""
    from palmtorch.progress import progress_bars

    with open_gallery(path, key, device=device) as gallery:
        with progress_bars():
            gallery.rebuild(method, options.parse_settings(assignments), model)
        finish(gallery, as_json, "Rebuilt.")
