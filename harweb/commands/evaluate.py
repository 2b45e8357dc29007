from collections.abc import Sequence
from pathlib import Path

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from harweb.commands import whereabouts
from harweb.commands.shared import (
    FILE,
    NEW_FILE,
    PREDICTION_HEADER,
    check_writable,
    model_chooser,
    prediction_rows,
    progress_bar,
    read_each,
    takes_activities,
    takes_method_options,
    takes_paths,
    takes_reader,
    write_csv,
)
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.evaluation import run, splits, tables
from pipeline.evaluation.groups import with_groups
from pipeline.evaluation.results import Evaluation
from pipeline.evaluation.scores import score_trials
from pipeline.formats import Reader
from pipeline.methods import method_named
from pipeline.options import Options
from pipeline.trials import Trial


@click.command("evaluate")
@click.option("--method", type=whereabouts.ANY_METHOD, help="The method to train and test.")
@takes_method_options
@click.option("--untrained", is_flag=True, help="Score the method as it comes, with no training.")
@click.option("--model", type=FILE, help="Score this bundle instead, with no training.")
@takes_activities
@takes_reader
@click.option("--groups", type=FILE, help="A table of file and group; each group is held out.")
@click.option("--test-groups", metavar="A,B,...", help="Hold out just these groups.")
@click.option(
    "--test",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Hold out just this file or folder; may be repeated.",
)
@click.option(
    "--split",
    type=click.Choice(list(splits.WITHIN_PEOPLE)),
    help="Hold out each activity's last quarter, or a random fifth (leaky).",
)
@click.option("--folds", type=click.IntRange(2), help="The most models to train for a room.")
@click.option("--predictions", type=NEW_FILE, help="Write the tested decisions here, as CSV.")
@click.option("--report", type=NEW_FILE, help="Write a self-contained HTML report here.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@takes_paths
def command(
    method: str | None,
    options: Options,
    untrained: bool,
    model: Path | None,
    activities: str | None,
    reader: Reader,
    groups: Path | None,
    test_groups: str | None,
    test: Sequence[Path],
    split: str | None,
    folds: int | None,
    predictions: Path | None,
    report: Path | None,
    as_json: bool,
    paths: Sequence[Path],
) -> None:
    """Score a method on the labelled recordings in each PATH, holding out whole groups."""
    if (model is None) == (method is None):
        raise InputError("Give either --method or --model.")
    if whereabouts.is_asked_for(method, reader):
        if any((options, activities, groups, test_groups, test, split, folds, report)):
            raise InputError("whereabouts is not trained, and takes only --predictions and --json.")
        whereabouts.evaluate(reader.find(paths), predictions, as_json=as_json)
        return
    if sum(map(bool, (groups or test_groups or folds, test, split))) > 1:
        raise InputError("Give one way to split: by groups (or folds), --test or --split.")
    bundle = bundles.read(model) if model else None
    method = bundle.method if bundle else str(method)
    trains = not (bundle or untrained) and method_named(method).learns
    choose = model_chooser(bundle, method, {} if trains else options)

    # The table of groups may lie among the recordings, and have their extension.
    files = [f for f in reader.find([*test, *paths]) if not (groups and f.samefile(groups))]
    if not files:
        raise InputError(f"There is no recording besides {groups}.")
    check_writable([predictions, report], inputs=[*files, groups, model])
    read = read_each(reader, files, labels=True)
    recordings = list(read.values())
    if groups:
        recordings = with_groups(recordings, groups)
    if activities:
        recordings = splits.only_activities(recordings, activities)
    if test:
        tested = {read[path].name for path in reader.find(test) if path in read}
        how = splits.named_recordings(recordings, tested)
    else:
        how = splits.chosen(recordings, folds=folds, test_groups=test_groups, split=split)

    with progress_bar() as progress:
        if trains:
            fit = run.KeepingLast(bundles.fit_of(method, options))
            trials = run.held_out_with(fit, method, recordings, how, progress)
            tested_model = fit.last
        else:
            if test or test_groups or split:
                recordings = list(how.folds(recordings)[0].test)
            trials = run.as_given(choose, recordings, progress)
            tested_model = choose(recordings[-1])
    evaluation = Evaluation(
        method,
        dict(options),
        split=how.words if trains else "the model as given" if model else "no training",
        leaky=trains and how.leaky,
        simulated=bool(bundle and bundle.simulated),
        # Scattered readings hold no events.
        rooms={room: score_trials(own, alarms=not how.leaky) for room, own in trials.items()},
    )
    if predictions:
        _write_predictions(predictions, [trial for own in trials.values() for trial in own])
    if report:
        from pipeline.evaluation.report import html_report

        report.write_text(html_report(evaluation, tested_model.figures()), encoding="utf-8")
    if as_json:
        click.echo(msgspec.json.encode(evaluation))
    else:
        _print(evaluation)


def _write_predictions(path: Path, trials: Sequence[Trial]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        write_csv([PREDICTION_HEADER], file)
        for trial in trials:
            write_csv(prediction_rows(trial.recording, trial.decisions), file)


def _print(evaluation: Evaluation) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(tables.headline(evaluation), soft_wrap=True)
    console.print("Brackets hold 95% intervals over recordings.")
    for room, scores in evaluation.rooms.items():
        console.print(f"\n{room}: {tables.extent(scores)}", style="bold")
        for header, rows in tables.tables(scores):
            table = Table(header[0], box=box.SIMPLE_HEAD, show_edge=False)
            for name in header[1:]:
                table.add_column(name, justify="right")
            for row in rows:
                table.add_row(*row)
            console.print("", table)
