"""Reaching a scheduler, and running tasks on its workers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import dask.config
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.client import FutureCancelledError
from distributed.comm import CommClosedError

from ir_lm.errors import IrLmError, require
from ir_lm.jit.workers import thread_count

Result = TypeVar("Result")

LOCAL = "local"
LOOPBACK = "127.0.0.1"
WORKER_WAIT_SECONDS = 60


class ClusterError(IrLmError):
    """A scheduler or worker that cannot be reached or cannot do the work."""


@contextmanager
def connected(scheduler: Any, local_workers: int | None) -> Iterator[Any]:
    """A client that has a worker. One that is passed in stays open."""
    if scheduler in (None, ""):  # Dask would start a cluster, with a dashboard open to all.
        raise ClusterError("the scheduler's address is empty; give one, or local")
    with ExitStack() as stack:
        if scheduler == LOCAL:
            scheduler = stack.enter_context(_local_cluster(local_workers))
        client = scheduler
        if not isinstance(scheduler, Client):
            try:
                client = stack.enter_context(Client(scheduler, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise ClusterError(
                    f"cannot reach a Dask scheduler at {scheduler} ({error}); give the address"
                    " that `dask scheduler` prints, such as tcp://host:8786, or local"
                ) from None
        worker_threads(client)
        yield client


@contextmanager
def _local_cluster(workers: int | None) -> Iterator[Any]:
    """Processes on this machine that its other users can neither command nor watch."""
    require("cryptography", "dask")
    with ExitStack() as stack:
        settings = {
            # Dask imports from its scratch folder, which by default any user may have made.
            "temporary-directory": stack.enter_context(TemporaryDirectory(prefix="ir-lm-")),
            # Dask serves HTTP even with no dashboard, and asks for no credentials there. Its
            # usual pages show logs and tasks, and include a proxy.
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
        }
        with dask.config.set(settings):
            cluster = LocalCluster(
                n_workers=thread_count(workers),
                threads_per_worker=1,
                host=LOOPBACK,
                # A new TLS key, which reaches the workers through pipes.
                security=True,
                # The scheduler's HTTP port would otherwise be open on every interface.
                dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                # For the workers that replace dead ones, after these settings have been undone.
                config=settings,
                # Dask would count the mapped index as memory in use, and pause or kill the worker.
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
        yield stack.enter_context(cluster)


def run_all(
    client: Any,
    tasks: Sequence[Callable[..., Result]],
    *arguments: Any,
    homes: Sequence[list[str]] | None = None,
    advance: Callable[[float], None] | None = None,
) -> list[Result]:
    """The results in order. A task prefers the workers of its home, for as long as they live."""
    futures = []
    try:
        for number, task in enumerate(tasks):
            place = {"workers": homes[number], "allow_other_workers": True} if homes else {}
            futures.append(client.submit(task, *arguments, pure=False, **place))
        if advance:
            for future in as_completed(futures, loop=client.loop):
                future.result()
                advance(1)
        return list(client.gather(futures))
    except KilledWorker:
        raise ClusterError(
            "a task lost every worker that it ran on; see the workers' logs, and if they ran out"
            " of memory, lower --memory or raise their --memory-limit"
        ) from None
    except (FutureCancelledError, CommClosedError) as error:
        raise ClusterError(f"the scheduler was lost or cancelled the work ({error})") from None
    finally:
        # Or a worker's death would have Dask make their results again, for nobody.
        for future in futures:
            future.release()


def check_installation(client: Any) -> None:
    """Every process must have this version, or tasks fail in ways that do not say so."""

    def installed() -> str:
        # Nested, so that it is sent whole to a process that cannot import this module.
        from importlib.metadata import distributions

        return next((each.version for each in distributions(name="ir-lm")), "no")

    found = client.run(installed, on_error="ignore")
    found["the scheduler"] = client.run_on_scheduler(installed)
    for process, version in found.items():
        if version != installed():
            raise ClusterError(
                f"{process} has {version} ir-lm, and this machine has {installed()};"
                " install the same version on the scheduler and on every worker"
            )


def worker_threads(client: Any) -> dict[str, int]:
    """The threads of each worker, by address. Waits for one if there is none."""
    while not (threads := client.nthreads()):
        try:
            client.wait_for_workers(1, WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise ClusterError(
                "the scheduler has no workers; start some with"
                f" `dask worker {client.scheduler.address}`"
            ) from None
    return dict(sorted(threads.items()))
