"""Workers as jobs of Slurm or HTCondor, through dask-jobqueue."""

import argparse
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue import HTCondorCluster, SLURMCluster
from distributed import Security
from distributed.deploy.spec import ProcessInterface

from .._errors import Error, UsageError
from .devices import GPU_BACKENDS

_CORES_OF_JOB = 8
_MEMORY_OF_JOB = "16GiB"
_ASKS_SLURM_FOR_GPU = re.compile(r"--gres.*gpu|--gpus|^-G")
_CLUSTER_TYPES = {"slurm": SLURMCluster, "htcondor": HTCondorCluster}
# A job is one Dask thread, which runs one reco on all of the job's cores.
_WORKER_ARGUMENTS = ["--nthreads", "1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def _configured(args: argparse.Namespace, key: str) -> Any:
    return dask.config.get(f"jobqueue.{args.cluster}.{key}", None)


def _job_options(args: argparse.Namespace) -> dict[str, Any]:
    """What the command line leaves open comes from Dask's own configuration, and then from our defaults."""
    options = {
        "cores": args.threads or _configured(args, "cores") or _CORES_OF_JOB,
        "memory": args.memory or _configured(args, "memory") or _MEMORY_OF_JOB,
        "interface": args.interface,
        "worker_extra_args": _WORKER_ARGUMENTS + (_configured(args, "worker-extra-args") or []),
    }
    directives = _configured(args, "job-extra-directives")
    if args.cluster == "slurm":
        directives = [*(directives or []), *args.directive]
        if args.backend in GPU_BACKENDS and not any(map(_ASKS_SLURM_FOR_GPU.search, directives)):
            directives.append("--gres=gpu:1")
        return options | {"queue": args.partition, "walltime": args.walltime, "job_extra_directives": directives}
    directives = ({"request_gpus": 1} if args.backend in GPU_BACKENDS else {}) | dict(directives or {})
    for line in args.directive:
        key, equals, value = line.partition("=")
        if not equals:
            raise UsageError(f"--directive {line}: for HTCondor it must be KEY=VALUE")
        directives[key.strip()] = value.strip()
    return options | {"disk": _configured(args, "disk") or "1GiB", "job_extra_directives": directives}


def _new_security(folder: Path) -> Any:
    """One key for all parties, in files. Dask's own files for it would outlive the folder."""
    made = Security.temporary()
    files = {"key": folder / "tls.key", "cert": folder / "tls.pem"}
    for part, path in files.items():
        path.touch(mode=0o600)
        path.write_text(getattr(made, f"tls_worker_{part}"))
    names = {f"tls_{role}_{part}": str(files[part]) for role in ("client", "scheduler", "worker") for part in files}
    return Security(require_encryption=True, tls_ca_file=str(files["cert"]), **names)


def _noting_refusals(job_type: Any, refusals: list[str]) -> Any:
    """Dask submits in the background, and would only log that a job was refused."""

    class Job(job_type):  # type: ignore[misc]
        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:
                refusals.append(str(error).rpartition("stderr:")[2].strip())
                await ProcessInterface.start(self)

        async def close(self) -> None:
            await super().close()
            await ProcessInterface.close(self)

    return Job


class JobQueue:
    def __init__(self, args: argparse.Namespace, jobs: int, keys: Path, logs: Path, scheduler: dict[str, Any]) -> None:
        """`keys` is a folder for the run's TLS keys, and `scheduler` has that one's options."""
        cluster_type = _CLUSTER_TYPES[args.cluster]
        if shutil.which(program := cluster_type.job_cls.submit_command) is None:
            raise Error(f"--cluster {args.cluster} needs the program {program}, which is not in PATH")
        for path in (str(logs), sys.executable):
            if shlex.quote(path) != path:
                raise UsageError(f"{path}: a job's script cannot name a path with spaces or other special characters")
        options = _job_options(args)
        self.cores = int(options["cores"])
        self._jobs = jobs
        self._refusals: list[str] = []
        try:
            self.cluster = cluster_type(
                **options,
                job_cls=_noting_refusals(cluster_type.job_cls, self._refusals),
                job_name="driftline",
                processes=1,
                nanny=False,
                security=_new_security(keys),
                log_directory=str(logs),
                scheduler_options=(_configured(args, "scheduler-options") or {}) | scheduler,
            )
        except (ValueError, RuntimeError) as error:
            raise Error(f"the {args.cluster} cluster cannot be started: {error}") from None

    def submit_missing(self) -> None:
        """Also replaces the jobs whose workers have ended."""
        if self._refusals:
            raise Error(f"a job was refused: {self._refusals[0]}")
        self.cluster.scale(jobs=self._jobs)
