from palmtorch.cli.console import print_json, say
from palmtorch.cli.options import DeviceOption, JsonOption
from palmtorch.cli.summary import print_results

_PALMS = 150
_METHODS = ("elastic", "compcode", "gabor-kfd", "compindex-pca")


def demo(device: DeviceOption = "auto", as_json: JsonOption = False) -> None:
    """Evaluate four methods on synthetic palms, and compare some synthetic hands."""
    from dataclasses import asdict

    from palmtorch.data.protocols import split_database
    from palmtorch.data.synthetic.hands import synthetic_hand
    from palmtorch.data.synthetic.palms import synthetic_database
    from palmtorch.evaluation.distributed import ProcessGroup
    from palmtorch.evaluation.experiment import Experiment
    from palmtorch.methods import create_methods
    from palmtorch.model.comparison import compare
    from palmtorch.progress import progress_bars

    methods = create_methods(_METHODS, device, {})
    database = synthetic_database(_PALMS)
    with progress_bars(), Experiment(database, ProcessGroup(methods[0].device)) as experiment:
        results = [experiment.evaluate(method, split_database(database)) for method in methods]

    hand = synthetic_hand(palm=0).image
    others = {
        "the same hand, turned by 40°": synthetic_hand(palm=0, capture=1, angle=40).image,
        "another hand": synthetic_hand(palm=1).image,
    }
    decisions = {name: compare(hand, other, device=device) for name, other in others.items()}

    if as_json:
        found = {"results": [result.to_json() for result in results]}
        compared = {name: asdict(decision) for name, decision in decisions.items()}
        print_json({**experiment.to_json(), **found, "comparisons": compared})
        return
    print_results(experiment, results)
    say("\nA whole synthetic hand against")
    for name, decision in decisions.items():
        verdict = "match" if decision else "no match"
        say(f"  {name}: {verdict} ({decision.distance:.3f}, threshold {decision.threshold:.3f})")
    say("\nThese palms are synthetic. For real ones: palmtorch evaluate FOLDER")
