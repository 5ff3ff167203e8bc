from pathlib import Path
from typing import Annotated, Any

import typer

from palmtorch.cli import options
from palmtorch.cli.console import print_json, say
from palmtorch.cli.reporting import OUT_HELP, ImagesPerSessionOption, command_line
from palmtorch.cli.summary import print_results
from palmtorch.errors import InputError


def evaluate(
    context: typer.Context,
    data: options.DataArgument,
    method: Annotated[
        list[str] | None,
        typer.Option(help=f"Repeatable; elastic by default. {options.METHODS_HELP}"),
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            help="cross-session (the default where there are sessions), first-n (elsewhere), "
            "mixed-session, all-pairs, ktu or unseen."
        ),
    ] = None,
    palms: options.PalmsOption = None,
    images_per_session: ImagesPerSessionOption = None,
    first_n: Annotated[
        int | None, typer.Option(help="The images to enrol for each palm, under first-n and ktu.")
    ] = None,
    assignments: options.SettingsOption = None,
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
    veto: Annotated[
        bool | None,
        typer.Option(help="Let elastic check each match, as decisions do. By default, a model's."),
    ] = None,
    overwrite: options.OverwriteOption = False,
    input: options.InputOption = "auto",
    recipe: options.RecipeOption = None,
    device: options.DeviceOption = "auto",
    resume_folder: Annotated[
        Path | None,
        typer.Option(help="Where a long run keeps finished tiles. By default, your cache folder."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Measure exact error rates on a database of ROIs or whole hands."""
    from platformdirs import user_cache_path

    from palmtorch.data.layouts import select
    from palmtorch.data.protocols import split_database
    from palmtorch.evaluation.distributed import ProcessGroup
    from palmtorch.evaluation.experiment import Experiment
    from palmtorch.evaluation.training import save_fitted
    from palmtorch.methods import DEFAULT_METHOD, create_methods
    from palmtorch.model.model import Model
    from palmtorch.progress import progress_bars

    if (pictures or scores) and not out:
        raise InputError("--pictures and --scores add to a report, so they need --out DIR.")
    names = method or ([] if model else [DEFAULT_METHOD])
    if assignments and not names:
        raise InputError("A model brings its own settings, so --set needs a --method.")
    if save_model and len(set(names)) != 1:
        raise InputError("--save-model keeps one method, so give exactly one --method.")

    group = ProcessGroup.join(device)
    models = [Model.load(file, group.device) for file in model or []]
    systems: list[Any] = [
        *models,
        *create_methods(names, group.device, options.parse_settings(assignments)),
    ]
    database = select(data, palms, images_per_session)
    split = split_database(database, protocol, first_n)
    recipe = recipe or next((each.recipe for each in models if each.recipe), None)
    resume_folder = resume_folder or user_cache_path("palmtorch")
    experiment, written = Experiment(database, group, input, recipe, resume_folder), {}
    with progress_bars(group.rank == 0), experiment:
        # Whatever can be refused is refused before the long computation.
        for each in systems:
            experiment.check(each, split)
        if save_model and group.rank == 0:
            options.check_model_file(save_model, overwrite)
        if out and group.rank == 0:
            from palmtorch.report import write_report
            from palmtorch.report.export import check_export
            from palmtorch.report.folder import ReportFolder, check_outside

            check_outside(out, data)
            ReportFolder(out, overwrite)
            pairs = len(split.gallery) * len(split.probes) // (2 if split.each_pair_once else 1)
            check_export(scores or [], database.samples, [pairs] * len(systems), out)

        results = [experiment.evaluate(each, split, veto) for each in systems]
        if group.rank > 0:
            return
        if save_model:
            save_fitted(results[-1].comparisons.model, experiment.reader, split, save_model)
            written["model"] = str(save_model)
        if out:
            given: Any = {"pictures": pictures, "scores": scores or (), "overwrite": overwrite}
            written["report"] = str(
                write_report(results, out, command=command_line(context), **given)
            )
    if as_json:
        found = [result.to_json() for result in results]
        print_json({**experiment.to_json(), "results": found, **written})
        return
    print_results(experiment, results)
    for kind, path in written.items():
        say(f"\n{kind.capitalize():<10}{path}")
