"""`sbatch --export=NAME=VALUE` puts a job's environment into its SubmitLine."""

import re

_EXPORT = re.compile(r"--export[= ].*", re.DOTALL)


def without_exports(text: str) -> str:
    """The text up to any `--export`. Nothing shows where its values end."""
    return _EXPORT.sub("--export ...", text)
