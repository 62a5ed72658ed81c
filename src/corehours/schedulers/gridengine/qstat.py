"""The queues as they are now, from Grid Engine's own commands."""

import math
import re
import subprocess
from fnmatch import fnmatchcase
from xml.etree import ElementTree

import pyarrow as pa

from corehours.core.errors import RetryableError
from corehours.schedulers.gridengine.category import requests
from corehours.schedulers.queues import Queue, Request, add_waiting

_WAITING = ("qw", "Rq")
"""The states of jobs that wait for a slot. One on hold or in error is in nobody's way."""


def _output(*command: str) -> str:
    try:
        ran = subprocess.run(
            command, capture_output=True, timeout=120, errors="replace", check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        stderr = getattr(error, "stderr", None) or ""
        said = (stderr.strip() or str(error)).splitlines()[0]
        raise RetryableError(
            f"`{' '.join(command)}` failed: {said}. Load Grid Engine's settings, or give --queues."
        ) from None
    return ran.stdout


def _xml(*options: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(_output("qstat", *options, "-xml"))
    except ElementTree.ParseError:
        raise RetryableError(
            "`qstat -xml` did not answer as Grid Engine's does. Give --queues."
        ) from None


def _request(resources: dict[str, str], cores: int = 1) -> Request:
    asked = requests(
        pa.array(["-l " + ",".join(f"{name}={value}" for name, value in resources.items())])
    )
    seconds, memory = (0 if math.isnan(values[0]) else float(values[0]) for values in asked[:2])
    return Request(seconds, cores, memory * cores)


def live_queues() -> list[Queue]:
    """Each queue's size, time limit and backlog. Run times and waits have to come from history."""
    queues = _queues()
    _add_waiting_jobs(queues)
    return queues


def _queues() -> list[Queue]:
    queues = []
    for summary in _xml("-g", "c").iter("cluster_queue_summary"):
        name = summary.findtext("name", "")
        used, free = (int(summary.findtext(tag, "0")) for tag in ("used", "available"))
        # The cluster-wide value comes first; those of single hosts follow a comma.
        settings = dict(
            re.findall(r"^(h_rt|s_rt) +([^,\s]+)", _output("qconf", "-sq", name), re.MULTILINE)
        )
        limit = _request(settings).seconds or math.inf
        queues.append(
            Queue(name, used + free, limit, waiting_jobs=0, free_cores=free, waiting_cores=0)
        )
    return queues


def _add_waiting_jobs(queues: list[Queue]) -> None:
    takers: dict[tuple[object, ...], list[Queue]] = {}
    for job in _xml("-u", "*", "-s", "p", "-g", "d", "-r").iter("job_list"):
        if job.findtext("state") not in _WAITING:
            continue
        cores = int(job.findtext("slots") or 1)
        asked = [(q.text or "").partition("@")[0] or "*" for q in job.iter("hard_req_queue")]
        named = tuple(asked or ["*"])
        resources = {r.get("name", ""): r.text or "" for r in job.iter("hard_request")}
        if (key := (cores, named, *resources.items())) not in takers:
            request = _request(resources, cores)
            takers[key] = [
                q
                for q in queues
                if any(fnmatchcase(q.name, n) for n in named) and not q.objection(request)
            ]
        add_waiting(takers[key], cores)
