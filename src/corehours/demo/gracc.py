"""What OSG's probes and collector would make of the made-up jobs."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from corehours.demo import htcondor, slurm
from corehours.demo.jobs import Job

Document = dict[str, Any]

HTCONDOR_PROBE = f"condor-ap:{htcondor.SCHEDD}"
GRIDENGINE_PROBE = "sge:master.example.edu"
SLURM_PROBE = "slurm:head.example.edu"
SITE = "EXAMPLE"

_TYPES = {
    "date": "StartTime EndTime QueueTime CreateTime @timestamp @received",
    "double": "CoreHours CpuDuration CpuDuration_user CpuDuration_system Memory Network",
    "long": "WallDuration Njobs Count",
    "integer": "Processors NodeCount Resource_condor-JobStatus",
}
TEMPLATE = {
    "index_patterns": ["gracc.osg.*"],
    "template": {
        "settings": {"number_of_shards": 3, "number_of_replicas": 0, "refresh_interval": "60s"},
        "mappings": {
            "dynamic_templates": [
                {"text": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}
            ],
            "properties": {
                "RawXML": {"type": "keyword", "index": False, "doc_values": False},
                **{
                    name: {"type": kind} for kind, names in _TYPES.items() for name in names.split()
                },
            },
        },
    },
}
"""An index template with the field types of GRACC's own."""


def iso(seconds: int) -> str:
    """Epoch seconds as GRACC writes a time."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def is_sent(job: Job) -> bool:
    """Whether a probe would send the job to GRACC."""
    return job.fate in ("completed", "removed")


def _document(job: Job, global_id: str, probe: str, end: int) -> Document:
    return {
        "GlobalJobId": global_id,
        "ProbeName": probe,
        "SiteName": SITE,
        "VOName": "osg",
        "LocalUserId": job.owner,
        "ProjectName": job.project,
        "ResourceType": "Batch",
        "StartTime": iso(job.start),
        "EndTime": iso(end),
        "CreateTime": iso(job.end + 300),
        "WallDuration": job.wall,
        "CpuDuration": job.cpu,
        "Processors": job.cores,
        "CoreHours": job.wall * job.cores / 3600,
        "Njobs": 1,
    }


def from_htcondor(job: Job, probe: str = HTCONDOR_PROBE, schedd: str = htcondor.SCHEDD) -> Document:
    """GRACC's document for an HTCondor job. A removed job ends at its start plus its wall time."""
    removed = htcondor.is_removed(job)
    end = job.start + job.wall if removed else job.end
    return _document(job, f"condor.{htcondor.global_id(job, schedd)}", probe, end) | {
        "ResourceType": "Payload" if job.is_payload else "Batch",
        "Resource_condor-JobStatus": "3" if removed else "4",
        **({"GPUs": str(job.gpus)} if job.gpus else {}),
    }


def from_gridengine(job: Job, probe: str = GRIDENGINE_PROBE) -> Document:
    """GRACC's document for a Grid Engine job."""
    return _document(job, f"SGE:{job.host}.example.edu:{job.number}.{job.index}", probe, job.end)


def from_slurm(job: Job, probe: str = SLURM_PROBE) -> Document:
    """GRACC's document for a run of a Slurm job, from the probe that OSG had until 2021."""
    global_id = f"slurm:db.example.edu/3306/slurm_acct_db/{slurm.CLUSTER}.{job.number}"
    return _document(job, global_id, probe, job.end) | {"LocalJobId": str(job.number)}


def changed(document: Document, **fields: Any) -> Document:
    """A copy with other values, and the core-hours that follow from them."""
    copy = document | fields
    return copy | {"CoreHours": copy["WallDuration"] * copy["Processors"] / 3600}


def hit(document: Document) -> Document:
    """A document as a search returns it, with its index and id.

    As in GRACC, the id is a digest of the document, so only an altered resend is a duplicate.
    """
    month = document.get("EndTime", "")[:7].replace("-", ".")
    return {
        "_index": f"gracc.osg.raw3-{'quarantine' if 'Quarantine' in document else month}",
        "_id": hashlib.md5(orjson.dumps(document), usedforsecurity=False).hexdigest(),
        "_source": document,
    }


def write_export(file: Path, documents: Iterable[Document]) -> None:
    """Writes documents, or hits, as an export with one hit on each line."""
    with file.open("wb") as out:
        out.writelines(
            orjson.dumps(each if "_source" in each else hit(each), option=orjson.OPT_APPEND_NEWLINE)
            for each in documents
        )
