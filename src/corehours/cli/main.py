"""The `corehours` program: its commands, and what an error does to the exit status."""

import gc
import io
import os
import sys
from collections.abc import Sequence

import click

from corehours.api.files import explaining_file_errors
from corehours.cli import (
    advise,
    airflow,
    check,
    data_docs,
    distance,
    ingest,
    query,
    reconcile,
    remedies,
    replay,
    reports,
    setup,
    sources,
    upkeep,
)
from corehours.cli.options import Group
from corehours.cli.terminal import complain
from corehours.core.errors import CorehoursError

COULD_NOT = 2


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="corehours", prog_name="corehours")
def program() -> None:
    """Check a site's HTCondor, Slurm and Grid Engine history against GRACC, job by job.

    \b
    Start with:
      corehours demo
      corehours reconcile /var/lib/condor/spool

    Exit status: 0 fine, 1 drift, 2 could not do or finish the job.
    """


for _command in (
    setup.demo,
    setup.init,
    reconcile.reconcile,
    check.check,
    remedies.explain,
    remedies.resend,
    remedies.accept,
    ingest.ingest,
    ingest.index,
    query.status,
    reports.report,
    query.sql,
    reports.export,
    data_docs.data_docs,
    upkeep.lake,
    sources.source,
    advise.advise,
    replay.replay,
    distance.distance,
    airflow.airflow,
):
    program.add_command(_command)


def run(arguments: Sequence[str]) -> int:
    """Runs a command line, and returns its exit status.

    Status 1 means drift, so no failure may end with it, as Python's and click's own would.
    """
    words = [*arguments[1:], "--help"] if "help" in arguments[:1] else list(arguments)
    try:
        with explaining_file_errors():
            with program.make_context("corehours", words) as context:
                status = program.invoke(context)
            sys.stdout.flush()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        error.show()
    except CorehoursError as error:
        complain(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except Exception as error:
        if os.getenv("COREHOURS_DEBUG"):
            raise
        complain(
            f"corehours has a bug: {type(error).__name__}: {error}. Run again with "
            "COREHOURS_DEBUG=1, and report what it prints."
        )
    else:
        return int(status or 0)
    return COULD_NOT


class _WithoutPandas:
    """Arrow loads pandas whenever it is installed, which takes longer than most commands."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main() -> None:
    """The program's entry point: tunes the interpreter for one short run, and exits."""
    sys.meta_path.insert(0, _WithoutPandas())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries' imports leave little garbage, yet trigger many passes.
    gc.set_threshold(50_000)
    # A thread that returns from NumPy would else wait 5 ms for one that is running Python.
    sys.setswitchinterval(0.0002)
    status = run(sys.argv[1:])
    if status == 141:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # The last pass, at exit, would only delay it.
    sys.exit(status)
