"""Reaching a scheduler, and running tasks on its workers."""

import asyncio
import concurrent.futures
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import TypeVar

import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster, Scheduler
from distributed.client import FutureCancelledError

from ir_lm.errors import ClusterError, require
from ir_lm.jit.workers import thread_count
from ir_lm.options import Spelling, current_spelling, option, spelling_options

Result = TypeVar("Result")

LOCAL = "local"
"""Stands for a scheduler's address, to ask for a cluster on this machine."""

LOOPBACK = "127.0.0.1"

WORKER_WAIT_SECONDS = 60
"""How long a scheduler may have no workers, as when a batch system has yet to start them."""

STALL_SECONDS = 120
"""How long tasks may wait while no worker runs any. Dask itself would wait for ever.

It gives up on a silent connection after 30 s, and may do that twice before it moves a task.
"""

_CHECK_SECONDS = 0.5


@contextmanager
def connected(scheduler: object, local_workers: int | None) -> Iterator[Client]:
    """A client that has a worker. One that is passed in stays open."""
    if scheduler in (None, ""):  # Dask would start a cluster, with a dashboard open to all.
        raise ClusterError("the scheduler's address is empty; give one, or local")
    with ExitStack() as stack:
        if scheduler == LOCAL:
            scheduler = stack.enter_context(_local_cluster(local_workers))
        if isinstance(scheduler, Client):
            client = scheduler
        else:
            client = stack.enter_context(_new_client(scheduler))
        worker_threads(client)
        yield client


def _new_client(scheduler: object) -> Client:
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"cannot reach a Dask scheduler at {scheduler} ({error}); give the address"
            " that `dask scheduler` prints, such as tcp://host:8786, or local"
        ) from None


@contextmanager
def _local_cluster(workers: int | None) -> Iterator[LocalCluster]:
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
    client: Client,
    tasks: Sequence[Callable[..., Result]],
    *arguments: object,
    homes: Sequence[list[str]] | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> list[Result]:
    """Call each task with the arguments on some worker, and return the results in order.

    A task prefers the workers of its home, for as long as they live. `advance` is told of each task
    that finishes. A task's messages spell options as the caller's do.
    """
    spelling = current_spelling()
    futures: list[Future[Result]] = []
    try:
        with reaching_scheduler(client, futures):
            for number, task in enumerate(tasks):
                home = {"workers": homes[number], "allow_other_workers": True} if homes else {}
                # The task is no argument of its own, as Dask searches those for what it should run.
                spelt_task = partial(_run_with_spelling, spelling, task)
                futures.append(client.submit(spelt_task, *arguments, pure=False, **home))
            return _gather(client, futures, advance)
    except KilledWorker:
        raise ClusterError(
            "a task lost every worker that it ran on; see the workers' logs, and if they ran out"
            f" of memory, lower {option('memory')} or raise the workers' memory limit"
        ) from None
    finally:
        # Or a worker's death would have Dask make their results again, for nobody.
        for future in futures:
            future.release()


@contextmanager
def reaching_scheduler(client: Client, futures: Sequence[Future[Result]] = ()) -> Iterator[None]:
    """Report a lost scheduler as such. An error of one of these tasks stays what it is."""
    try:
        yield
    except Exception as error:
        # A client that is closing, or trying to connect again, fails in many ways.
        is_lost = client.status != "running" or isinstance(error, OSError | FutureCancelledError)
        if not is_lost or any(future.status == "error" for future in futures):
            raise
        raise ClusterError(
            "the scheduler was lost or cancelled the work; check that it runs and that this machine"
            " reaches it, and run again"
        ) from error


def _gather(
    client: Client, futures: Sequence[Future[Result]], advance: Callable[[float], None]
) -> list[Result]:
    """Wait for the results, for as long as the cluster is at work on something."""

    async def gather() -> list[Result]:
        return list(await client.gather(futures, asynchronous=True))

    results = asyncio.run_coroutine_threadsafe(gather(), client.loop.asyncio_loop)
    finished = 0
    last_at_work = time.monotonic()
    while concurrent.futures.wait([results], _CHECK_SECONDS).not_done:
        # The count falls if a worker is lost with results that must then be made again.
        newly_finished = max(sum(future.done() for future in futures) - finished, 0)
        finished += newly_finished
        advance(newly_finished)
        if newly_finished or client.run_on_scheduler(_is_at_work):
            last_at_work = time.monotonic()
        elif time.monotonic() - last_at_work > STALL_SECONDS:
            raise ClusterError(
                f"no worker has run a task for {STALL_SECONDS} s; check that there are workers,"
                " that they reach the scheduler and each other, and that none is paused for lack"
                " of memory"
            )
    advance(len(futures) - finished)
    return results.result()


def _is_at_work(dask_scheduler: Scheduler) -> bool:
    """Whether any worker is running a task, for this client or another."""
    return any(worker.executing for worker in dask_scheduler.workers.values())


def _run_with_spelling(
    spelling: Spelling, task: Callable[..., Result], *arguments: object
) -> Result:
    with spelling_options(spelling):
        return task(*arguments)


def check_installation(client: Client) -> None:
    """Every process must have this version, or tasks fail in ways that do not say so."""

    def installed() -> str:
        # Nested, so that it is sent whole to a process that cannot import this module.
        from importlib.metadata import distributions

        return next((package.version for package in distributions(name="ir-lm")), "no")

    with reaching_scheduler(client):
        found = client.run(installed, on_error="ignore")
        found["the scheduler"] = client.run_on_scheduler(installed)
    for process, version in found.items():
        if version != installed():
            raise ClusterError(
                f"{process} has {version} ir-lm, and this machine has {installed()};"
                " install the same version on the scheduler and on every worker"
            )


def worker_threads(client: Client) -> dict[str, int]:
    """The threads of each worker, by address. Waits for one if there is none."""
    with reaching_scheduler(client):
        threads = client.nthreads()
        while not threads:
            try:
                client.wait_for_workers(1, WORKER_WAIT_SECONDS)
            except TimeoutError:
                raise ClusterError(
                    "the scheduler has no workers; start some with"
                    f" `dask worker {client.scheduler.address}`"
                ) from None
            threads = client.nthreads()
    return dict(sorted(threads.items()))
