from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from palmtorch.cli.console import print_json, say
from palmtorch.cli.options import (
    METHODS_HELP,
    DataArgument,
    DeviceOption,
    InputOption,
    JsonOption,
    PalmsOption,
    RecipeOption,
    SettingsOption,
    check_model_file,
    parse_settings,
)
from palmtorch.cli.reporting import OUT_HELP, ImagesPerSessionOption, OverwriteOption, command_line
from palmtorch.cli.summary import print_results
from palmtorch.errors import InputError

if TYPE_CHECKING:
    from palmtorch.evaluation.experiment import Experiment
    from palmtorch.evaluation.report.folder import ReportFolder


def evaluate(
    context: typer.Context,
    data: DataArgument,
    method: Annotated[
        list[str] | None, typer.Option(help=f"Repeatable; elastic by default. {METHODS_HELP}")
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            help="cross-session (the default where there are sessions), first-n (elsewhere), "
            "mixed-session, all-pairs, ktu or unseen."
        ),
    ] = None,
    palms: PalmsOption = None,
    images_per_session: ImagesPerSessionOption = None,
    first_n: Annotated[
        int | None, typer.Option(help="The images to enrol for each palm, under first-n and ktu.")
    ] = None,
    assignments: SettingsOption = None,
    out: Annotated[Path | None, typer.Option(help=OUT_HELP)] = None,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="Show the worst pairs' palms in the report.")
    ] = False,
    scores: Annotated[
        list[str] | None,
        typer.Option(metavar="pyeer|bob", help="Export every score into --out. Repeatable."),
    ] = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="A saved model to score without a fit. Repeatable.")
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(help="The file to keep the fitted method in, for --model.")
    ] = None,
    overwrite: OverwriteOption = False,
    input: InputOption = "auto",
    recipe: RecipeOption = None,
    device: DeviceOption = "auto",
    resume_folder: Annotated[
        Path | None,
        typer.Option(help="Where a long run keeps finished tiles. By default, your cache folder."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure exact error rates on a database of ROIs or whole hands."""
    from platformdirs import user_cache_path

    from palmtorch.data.protocols import split_database
    from palmtorch.evaluation.experiment import Experiment, select
    from palmtorch.evaluation.fitted import run_fitted, save_fitted
    from palmtorch.evaluation.team import Team
    from palmtorch.methods import DEFAULT_METHOD, create_methods
    from palmtorch.progress import progress_bars

    if (pictures or scores) and not out:
        raise InputError("--pictures and --scores add to a report, so they need --out DIR.")
    names = method or ([] if model else [DEFAULT_METHOD])
    if assignments and not names:
        raise InputError("A model brings its own settings, so --set needs a --method.")
    if save_model and len(set(names)) != 1:
        raise InputError("--save-model keeps one method, so give exactly one --method.")

    team = Team.join(device)
    methods = create_methods(names, team.device, parse_settings(assignments))
    database = select(data, palms, images_per_session)
    experiment = Experiment(
        database,
        split_database(database, protocol, first_n),
        device=team,
        input=input,
        recipe=recipe,
        resume_folder=resume_folder or user_cache_path("palmtorch"),
    )
    written, folder = {}, None
    with progress_bars(team.rank == 0), experiment:
        for each in methods:
            experiment.check(each)
        if out and team.rank == 0:
            folder = _checked_folder(
                out, data, overwrite, scores or [], experiment, len(methods) + len(model or [])
            )
        if save_model and team.rank == 0:
            check_model_file(save_model, overwrite)
        results = [run_fitted(experiment, file) for file in model or []]
        results += [experiment.run(each) for each in methods]
        if team.rank > 0:
            return
        if save_model:
            save_fitted(experiment, methods[0], save_model)
            written["model"] = str(save_model)
        if folder:
            from palmtorch.evaluation.report import named_results, write_findings
            from palmtorch.evaluation.report.findings import findings_of

            findings = [findings_of(it, name) for name, it in named_results(results).items()]
            page = write_findings(findings, folder, command_line(context), pictures, scores or ())
            written["report"] = str(page)
    if as_json:
        found = [result.to_json() for result in results]
        print_json({**experiment.to_json(), "results": found, **written})
        return
    print_results(experiment, results)
    for kind, path in written.items():
        say(f"\n{kind.capitalize():<10}{path}")


def _checked_folder(
    out: Path, data: Path, overwrite: bool, scores: list[str], experiment: "Experiment", runs: int
) -> "ReportFolder":
    """Raise before the long computation what writing the report would raise after it."""
    from palmtorch.evaluation.report.folder import ReportFolder, check_outside
    from palmtorch.evaluation.scorefiles.export import check_export

    check_outside(out, data)
    folder = ReportFolder(out, overwrite)
    split = experiment.split
    pairs = len(split.gallery) * len(split.probes) // (2 if split.each_pair_once else 1)
    check_export(scores, experiment.database, [pairs] * runs, out)
    return folder
