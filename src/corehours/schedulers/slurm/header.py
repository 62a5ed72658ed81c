"""Reads a dump's header, and knows which columns true totals need."""

import re

from corehours.schedulers.slurm.layout import Layout

_FIRST_TWO_NAMES = re.compile(r' *"?[A-Za-z]+"?([^A-Za-z"]{1,40})"?[A-Za-z]')
_OWN_NAMES = {"jobid", "jobidraw", "alloccpus", "ncpus", "elapsed", "elapsedraw", "cputimeraw"}
_COMMON_NAMES = set(
    "jobname user account partition state exitcode submit start end nodelist maxrss totalcpu "
    "reqmem alloctres cluster qos timelimit".split()
)
_ESSENTIAL = {
    "JobID": ("jobid", "jobidraw"),
    "User": ("user",),
    "State": ("state",),
    "Start": ("start",),
    "End": ("end",),
    # Start and End alone would count the time for which a job was suspended.
    "ElapsedRaw": ("elapsedraw", "elapsed", "cputimeraw", "cputime", "suspended"),
    "AllocCPUS": ("alloccpus", "ncpus", "alloctres"),
}


def header_in(line: bytes) -> Layout | None:
    """The layout that this line declares; None if it is not a header of sacct's."""
    text = line.decode("latin-1").removeprefix("\xef\xbb\xbf").rstrip("\r\n")
    if not (found := _FIRST_TWO_NAMES.match(text)):
        return None
    delimiter = found[1] if found[1].strip(" ") else " "
    columns = tuple(name.strip(' "').lower() for name in text.split(delimiter))
    known = {*columns} & (_OWN_NAMES | _COMMON_NAMES)
    if len(known) < 3 or not known & _OWN_NAMES:
        return None
    return Layout(columns, delimiter)


def lacking_columns(layout: Layout) -> list[str]:
    """The columns that the totals need, and that the layout has no stand-in for."""
    return [name for name, any_of in _ESSENTIAL.items() if not {*any_of} & {*layout.columns}]
