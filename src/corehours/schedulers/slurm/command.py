"""The `sacct` command whose output has all that corehours uses, and the refusal that quotes it."""

from corehours.schedulers.reader import UnusableError

FIELDS = (
    "JobID,JobIDRaw,Cluster,User,Group,Account,Partition,QOS,State,ExitCode,Submit,Start,End,"
    "ElapsedRaw,TimelimitRaw,AllocCPUS,ReqCPUS,ReqTRES,AllocTRES,TotalCPU,TRESUsageInTot,NodeList,"
    "WorkDir,JobName"
)
COMMAND = f"SLURM_TIME_FORMAT=%s sacct -a -P -D --noconvert -S START -E END -o {FIELDS}"


def refusal(cause: str) -> UnusableError:
    """The error for a dump that cannot give true totals. `cause` follows the file's name."""
    return UnusableError(f"{cause}. Dump it with `{COMMAND}`")
