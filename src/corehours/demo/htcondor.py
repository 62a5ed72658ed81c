"""Made-up jobs as a schedd writes them: ads of about 150 attributes, with expressions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from corehours.core import periods
from corehours.demo.jobs import Job

SCHEDD = "ap.example.edu"

_ZEROS = (
    "JobPrio NumCkpts NumCkpts_RAW NumRestarts NumSystemHolds CurrentHosts BlockReads BlockWrites "
    "BlockReadKbytes BlockWriteKbytes RecentBlockReads RecentBlockWrites RecentBlockReadKbytes "
    "RecentBlockWriteKbytes TotalSuspensions LastSuspensionTime CommittedSuspensionTime "
    "CumulativeSuspensionTime JobNotification JobSubmitMethod ExitStatus CoreSize NumHolds "
    "ActivationSetupDuration ActivationTeardownDuration InitialWaitDuration NumShadowExceptions"
)
_FALSE = (
    "TransferIn StreamOut StreamErr LeaveJobInQueue OnExitHold PeriodicRemove PeriodicRelease "
    "WantCheckpoint WantRemoteSyscalls NiceUser EncryptExecuteDirectory ExecuteDirWasEncrypted "
    "TransferringInput TransferQueued ExitBySignal"
)
_EVERY_AD = [
    *(f"{name} = 0" for name in _ZEROS.split()),
    *(f"{name} = false" for name in _FALSE.split()),
    'MyType = "Job"',
    'TargetType = "Machine"',
    'In = "/dev/null"',
    "Rank = 0.0",
    "MinHosts = 1",
    "MaxHosts = 1",
    "OrigMaxHosts = 1",
    "OnExitRemove = true",
    "WantRemoteIO = true",
    "JobLeaseDuration = 2400",
    "LocalUserCpu = 0.0",
    "LocalSysCpu = 0.0",
    "ExecutableSize = 75",
    "ExecutableSize_RAW = 68",
    "TransferInputSizeMB = 12",
    "RequestDisk = DiskUsage",
    'ShouldTransferFiles = "YES"',
    'WhenToTransferOutput = "ON_EXIT"',
    'FileSystemDomain = "example.edu"',
    'CondorVersion = "$CondorVersion: 24.0.9 2025-06-26 BuildID: 814402 PackageID: 24.0.9-1 $"',
    'CondorPlatform = "$CondorPlatform: x86_64_AlmaLinux9 $"',
    'Requirements = (TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Disk >= '
    "RequestDisk) && (TARGET.Memory >= RequestMemory) && (TARGET.Cpus >= RequestCpus) && "
    "(TARGET.HasFileTransfer)",
    "PeriodicHold = (JobStatus == 2) && (time() - EnteredCurrentStatus > 259200)",
    'AutoClusterAttrs = "DiskUsage,JobUniverse,LastCheckpointPlatform,MachineLastMatchTime,'
    'NumCkpts,Rank,RequestCpus,RequestDisk,RequestGpus,RequestMemory,Requirements"',
    "ClusterId = {j.number}",
    "ProcId = {j.index}",
    'GlobalJobId = "{global_id}"',
    'Owner = "{j.owner}"',
    'User = "{j.owner}@example.edu"',
    'ProjectName = "{j.project}"',
    'AcctGroup = "group_{j.project}"',
    'AccountingGroup = "group_{j.project}.{j.owner}"',
    'Cmd = "{command}"',
    'Arguments = "--input part-{j.index}.dat --seed {j.number}"',
    'Iwd = "/home/{j.owner}/work/run{j.number}"',
    'Out = "logs/{j.number}.{j.index}.out"',
    'Err = "logs/{j.number}.{j.index}.err"',
    'UserLog = "/home/{j.owner}/work/run{j.number}/logs/{j.number}.log"',
    'TransferInput = "part-{j.index}.dat,settings.json,tools.tar.gz"',
    'Environment = "HOME=/home/{j.owner} OMP_NUM_THREADS={j.cores} RUN={j.number} '
    'PATH=/usr/local/bin:/usr/bin:/bin"',
    "JobUniverse = {universe}",
    "JobStatus = {status}",
    "LastJobStatus = 2",
    "QDate = {j.submit}",
    "EnteredCurrentStatus = {j.end}",
    "JobFinishedHookDone = {j.end}",
    "RequestCpus = {j.cores}",
    "RequestMemory = {request_memory}",
    "ImageSize = {image}",
    "ImageSize_RAW = {image}",
    "DiskUsage = {disk}",
    "DiskUsage_RAW = {disk}",
    "NumJobStarts = {runs}",
    "RemoteWallClockTime = {j.wall}.0",
    "CommittedTime = {committed}",
    "CumulativeSlotTime = {slot_time}.0",
    "RemoteUserCpu = {cpu}.0",
    "RemoteSysCpu = 0.0",
    "CumulativeRemoteUserCpu = {cpu}.0",
    "CumulativeRemoteSysCpu = 0.0",
]
_STARTED = [
    *(
        f"{name} = {{j.start}}"
        for name in "JobStartDate JobCurrentStartDate JobCurrentStartExecutingDate LastMatchTime "
        "FirstJobMatchDate JobCurrentStartTransferInputDate JobCurrentFinishTransferInputDate "
        "TransferInStarted TransferInFinished".split()
    ),
    *(
        f"{name} = {{j.end}}"
        for name in "LastJobLeaseRenewal JobCurrentStartTransferOutputDate TransferOutStarted "
        "JobCurrentFinishTransferOutputDate TransferOutFinished".split()
    ),
    *(f"{name} = {{runs}}" for name in ("JobRunCount", "NumShadowStarts", "NumJobMatches")),
    *(
        f"{name} = {{j.cores}}"
        for name in ("CpusProvisioned", "MachineAttrCpus0", "MachineAttrSlotWeight0")
    ),
    *(f"{name} = {{committed}}" for name in ("ActivationDuration", "StatsLifetimeStarter")),
    "LastRemoteWallClockTime = {committed}.0",
    "MemoryProvisioned = {j.requested_mb}",
    "DiskProvisioned = {disk}",
    "MemoryUsage = ((ResidentSetSize + 1023) / 1024)",
    "ResidentSetSize = {j.used_kb}",
    "ResidentSetSize_RAW = {j.used_kb}",
    "BytesSent = {disk}.0",
    "BytesRecvd = 12582912.0",
    'LastRemoteHost = "slot1_{slot}@{j.host}.example.edu"',
    'StartdPrincipal = "execute-side@matchsession/192.0.2.{slot}"',
    'LastPublicClaimId = "<192.0.2.{slot}:9618?addrs=192.0.2.{slot}-9618&alias={j.host}.example.edu'
    '&noUDP&sock=startd_2041_7c1e>#{j.submit}#{j.number}#..."',
    "TransferInputStats = [ CedarFilesCountTotal = 4; CedarFilesCountLastRun = 4 ]",
    "TransferOutputStats = [ CedarFilesCountTotal = 2; CedarFilesCountLastRun = 2 ]",
]
_TEMPLATES = {
    started: "".join(f"{line}\n" for line in sorted(lines, key=lambda line: line.index("=")))
    for started, lines in ((False, _EVERY_AD), (True, _EVERY_AD + _STARTED))
}
_MEMORY_REQUESTS = {
    "osg02": "ifThenElse(MemoryUsage =!= undefined,MemoryUsage,(ImageSize + 1023) / 1024)",
    "osg04": "ifThenElse(MemoryUsage =!= undefined,max({ MemoryUsage * 3 / 2,3000 }),3000)",
}


def at_a_schedd(jobs: Iterable[Job]) -> Iterator[Job]:
    """The jobs with what is peculiar to HTCondor: DAGMan, and a long hold before a removal."""
    for job in jobs:
        if job.fate == "removed":
            held = (job.number * 7919 + job.index) % 30_000
            yield replace(job, submit=job.submit - held, start=job.start - held)
        elif job.fate == "completed" and not job.index and job.number % 40 == 0:
            yield replace(job, fate="dagman", cores=1, cpu=0, evicted=0, is_payload=False)
        else:
            yield job


def global_id(job: Job, schedd: str = SCHEDD) -> str:
    """The job's GlobalJobId."""
    return f"{schedd}#{job.number}.{job.index}#{job.submit}"


def is_removed(job: Job) -> bool:
    """Whether the job was removed, before or after it started."""
    return job.fate in ("removed", "never started")


def ad(job: Job, schedd: str = SCHEDD, more: str = "") -> str:
    """The job's ad as `Name = value` lines, with `more` of them at the end."""
    is_dagman = job.fate == "dagman"
    text = _TEMPLATES[bool(job.start)].format(
        j=job,
        global_id=global_id(job, schedd),
        command="/usr/bin/condor_dagman" if is_dagman else f"/home/{job.owner}/{job.command}",
        universe=7 if is_dagman else 5,
        status=3 if is_removed(job) else 4,
        request_memory=_MEMORY_REQUESTS.get(job.owner, job.requested_mb),
        image=job.used_kb + 75,
        disk=job.used_kb // 7 + 12288,
        runs=bool(job.start) + bool(job.evicted),
        committed=0 if is_removed(job) else job.wall - job.evicted,
        slot_time=job.wall * job.cores,
        cpu=int(job.cpu),
        slot=job.number % 48 + 1,
    )
    if not is_removed(job):
        text += f"ExitCode = {job.exit_code}\nCompletionDate = {job.end}\n"
    if job.gpus:
        text += f"RequestGpus = {job.gpus}\n"
    if job.is_payload:
        text += 'MachineAttrGLIDEIN_ResourceName0 = "EXAMPLE-CE"\n'
    if job.fate == "routed source":
        text += f'RoutedToJobId = "{job.number + 1}.0"\n'
    return text + more


def with_banner(job: Job, text: str) -> str:
    """An ad's text, followed by the banner that closes it in `history`."""
    completion = -1 if is_removed(job) else job.end
    return (
        f"{text}*** Offset = 0 ClusterId = {job.number} ProcId = {job.index} "
        f'Owner = "{job.owner}" CompletionDate = {completion}\n'
    )


def record(job: Job) -> str:
    """A job's ad and banner, as in `history`."""
    return with_banner(job, ad(job))


def write_spool(folder: Path, jobs: Iterable[Job], rotate_at: int = 20 * 2**20) -> None:
    """Writes the jobs to `history` in a folder, and rotates that once it has `rotate_at` bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    records: list[str] = []
    size = 0
    for job in jobs:
        if size >= rotate_at:
            rotated = f"history.{periods.from_ms(job.end * 1000):%Y%m%dT%H%M%S}"
            (folder / rotated).write_text("".join(records))
            records, size = [], 0
        records.append(record(job))
        size += len(records[-1])
    (folder / "history").write_text("".join(records))
