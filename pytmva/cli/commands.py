"""The commands, their options and their help."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from pytmva import __version__
from pytmva.errors import PytmvaError

F = TypeVar("F", bound=Callable[..., Any])

_FILE = click.Path(dir_okay=False, path_type=Path)
_JOB = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Commands(click.Group):
    """Prints warnings and errors as plain lines."""

    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: click.echo(f"Warning: {text}", err=True)
            try:
                return super().invoke(context)
            except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
                raise
            except Exception as error:
                if context.params["traceback"]:
                    raise
                if isinstance(error, PytmvaError | OSError | ModuleNotFoundError):
                    raise click.ClickException(str(error)) from None
                raise click.ClickException(
                    f"{error!r}. To see where, run it again as 'pytmva --traceback ...'."
                ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pytmva")
@click.option("--traceback", is_flag=True, help="Show where an error arose.")
def main(traceback: bool) -> None:
    """Train classifiers and regressions on ROOT files, and apply them to whole data sets.

    WEIGHTS is a native .weights.npz file, or one of TMVA's .xml or .xml.gz files.
    """


def _running_options(command: F) -> F:
    """Add the options that `resources.running` takes."""
    count = click.IntRange(min=1)
    for option in [
        click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors."),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        click.option("-j", "--workers", type=count, metavar="N", help="Run in N processes."),
        click.option(
            "--threads",
            type=count,
            metavar="N",
            help="Use N threads in all on this machine. By default, every core of the job's.",
        ),
    ]:
        command = option(command)
    return command


@main.command(short_help="Score files, and write a friend tree for each.")
@click.argument("inputs", nargs=-1, required=True, metavar="FILE:TREE...")
@click.option(
    "-w",
    "--weights",
    multiple=True,
    required=True,
    metavar="[NAME=]WEIGHTS",
    help="A model. Its branch is NAME, or else its title. Repeat it for more models.",
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False),
    metavar="FOLDER",
    help="Where the outputs go.",
)
@click.option("-t", "--tree", default="", metavar="TREE", help="The tree of files that name none.")
@click.option(
    "-k",
    "--keep",
    multiple=True,
    metavar="BRANCH,...",
    help="Copy these branches, such as the event number.",
)
@click.option("--signal-efficiency", type=float, help="The working point of any Cuts model.")
@click.option(
    "--overwrite",
    is_flag=True,
    help="Write every output anew, whatever is in its place. Inputs are still never replaced.",
)
@_running_options
def apply(
    inputs: tuple[str, ...],
    weights: tuple[str, ...],
    output: str,
    tree: str,
    keep: tuple[str, ...],
    signal_efficiency: float | None,
    overwrite: bool,
    **resources: Any,
) -> None:
    """Write, for each input, a file of the same name with a tree of the same name.

    That tree has a branch for each model, and one value or list for each entry of the input, so
    it can be its friend. A missing input gives NaN.

    A second run skips what is finished, unless a model or the input has changed. A bad file does
    not stop the others, but makes the exit status 1.

    \b
    Example:
      pytmva apply -w job_BDT.weights.npz -k run,event -o scores 'data/*.root:Events'
    """
    from pytmva.cli.models import titled
    from pytmva.cli.resources import running
    from pytmva.tmva.apply import apply

    models = [*map(titled, weights)]
    with running(**resources) as executor:
        apply(
            models,
            inputs,
            output,
            tree=tree,
            keep=[name.strip() for names in keep for name in names.split(",") if name.strip()],
            signal_efficiency=signal_efficiency,
            executor=executor,
            overwrite=overwrite,
        )


@main.command(short_help="Train, test and evaluate what a job file declares.")
@click.argument("job", type=_JOB, metavar="JOB.toml")
@_running_options
def train(job: Path, **resources: Any) -> None:
    """Train the methods of a job file, and write their weight files and a report.

    Paths in the file start from its own folder. docs/command-line.md lists every key.

    \b
    A small job:
      variables = ["mjj", "balance := pt2 / pt1"]
      samples = [
        { class = "Signal", files = "signal.root:Events" },
        { class = "Background", files = "qcd_*.root:Events" },
      ]
      methods = [{ type = "BDT" }, { type = "MLP", options = "VarTransform=N" }]
    """
    from pytmva.cli import jobs
    from pytmva.cli.job_file import opened
    from pytmva.cli.resources import running

    with opened(job) as declared, running(**resources) as executor:
        jobs.train(declared, executor)


@main.command(short_help="Evaluate saved models on a job file's samples.")
@click.argument("job", type=_JOB, metavar="JOB.toml")
@click.option(
    "-w",
    "--weights",
    multiple=True,
    metavar="[NAME=]WEIGHTS",
    help="A model with the job's variables. Repeat it for more. By default, the job's own.",
)
@click.option(
    "-o", "--output", type=_FILE, help="The HTML file. By default, <output>/<name>_saved.html."
)
@_running_options
def report(job: Path, weights: tuple[str, ...], output: Path | None, **resources: Any) -> None:
    """Print the results and write the HTML report of saved models, without training.

    Use it to compare models from several runs or from TMVA, or to try them on other samples. The
    job file says which events count as test events.

    \b
    Example:
      pytmva report job.toml -w new=job_BDT.weights.npz -w old=TMVA_BDT.weights.xml
    """
    from pytmva.cli import reporting
    from pytmva.cli.job_file import opened
    from pytmva.cli.models import titled
    from pytmva.cli.resources import running

    models, output = [*map(titled, weights)], output and output.absolute()
    with opened(job) as declared, running(**resources) as executor:
        reporting.report(declared, models, output, executor)


@main.command(short_help="Show what a weight file holds.")
@click.argument("weights", type=_FILE)
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def inspect(weights: Path, as_json: bool) -> None:
    """Show a model's variables, options, size and origin."""
    from pytmva.cli import inspecting

    facts = inspecting.facts_of(weights)
    if as_json:
        click.echo(inspecting.as_json(facts))
    else:
        inspecting.show(facts)


@main.command(short_help="Convert a model to native, TMVA's XML or ONNX.")
@click.argument("source", type=_FILE)
@click.argument("target", type=_FILE)
@click.option(
    "-v",
    "--variable",
    "variables",
    multiple=True,
    metavar="FORMULA",
    help="For XGBoost: the formula of a feature. Give one for each, in order. By default, the "
    "features' names.",
)
@click.option(
    "--rounds", type=int, metavar="N", help="For XGBoost: take only the first N boosting rounds."
)
@click.option(
    "--missing",
    type=(str, float),
    multiple=True,
    metavar="LABEL VALUE",
    help="For XGBoost: the value that stands for a missing one in this variable, such as -999.",
)
@click.option(
    "--no-missing",
    is_flag=True,
    help="For XGBoost: no value stands for a missing one, so do not warn that the trees met some.",
)
@click.option("--title", help="Give the model this title.")
def convert(source: Path, target: Path, title: str | None, **for_xgboost: Any) -> None:
    """Write the model in SOURCE to TARGET. The names' endings give the formats.

    \b
    SOURCE: .npz (native), .xml or .xml.gz (TMVA), .json (XGBoost)
    TARGET: .npz (native), .xml (TMVA), .onnx

    A model that the target's format cannot hold is refused, and nothing is written.

    \b
    Example:
      pytmva convert booster.json BDT.weights.xml -v mjj -v 'pt2/pt1'
    """
    from pytmva.cli import models

    models.convert(source, target, title, **for_xgboost)
