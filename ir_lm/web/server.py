"""Running the application on uvicorn."""

import gc
import multiprocessing
import os
import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from multiprocessing.process import BaseProcess

import uvicorn
from fastapi import FastAPI

from ir_lm.errors import ParameterError, notices
from ir_lm.index import Index
from ir_lm.jit.workers import thread_count
from ir_lm.options import option
from ir_lm.parameters import checked
from ir_lm.ranking.box.synonyms import SynonymsLike
from ir_lm.web.access_log import LogPath
from ir_lm.web.app import create_app
from ir_lm.web.connection import LINGER_SECONDS, BoundedConnection
from ir_lm.web.guard import host_name
from ir_lm.web.warm_up import warm_kernels, warm_search, warm_the_rest

_DEFAULT_PROCESSES = 4
"""More answer more requests on a large machine, and each takes memory of its own."""

_MOST_PROCESSES = 64 if sys.platform == "linux" else 1
"""Only Linux deals connections evenly among the sockets that share a port."""

_SWITCH_SECONDS = 0.0002
"""How long a thread may keep the GIL while another wants it. A quick search lets go of it some
twenty times, and by default would wait 5 ms each time to get it back from a slow one."""


def serve(
    index: Index,
    host: str = "127.0.0.1",
    port: int = 8000,
    allowed_hosts: Iterable[str] = (),
    processes: int | None = None,
    *,
    allowed_origins: Iterable[str] = (),
    access_log: LogPath | None = None,
    preset: str | None = None,
    synonyms: SynonymsLike | None = None,
) -> None:
    """Answer requests until interrupted.

    Parameters
    ----------
    index
        The index to serve.
    host
        The address to listen on.
    port
        The port to listen on. 0 takes any that is free.
    allowed_hosts
        The names by which clients may reach the server, beside `localhost` and its own address.
    processes
        How many answer requests. By default there is one for each processor, up to 4.
    allowed_origins, access_log, preset, synonyms
        As for `create_app`.
    """
    hosts = [*_checked_hosts(allowed_hosts), host]
    if processes is None:
        processes = min(thread_count(), _DEFAULT_PROCESSES, _MOST_PROCESSES)
    processes = checked("processes", processes, 1, _MOST_PROCESSES, whole=True)
    port = checked("the port", port, 0, 65535, whole=True)
    app = create_app(
        index,
        hosts,
        allowed_origins=allowed_origins,
        access_log=access_log,
        preset=preset,
        synonyms=synonyms,
    )
    # Alone at first, or a second server on a port would quietly take half of the first's clients.
    with _listen(host, port, shared=False) as trial:
        address, port = trial.getsockname()[:2]
    # Before forking, so that every process starts warm.
    warm_kernels()
    warm_search(index)
    # Without this, every full collection of garbage would pause to walk all of Numba's objects.
    gc.freeze()

    for _ in range(processes - 1):
        with _listen(address, port, shared=True) as listener:
            forking = multiprocessing.get_context("fork")
            forking.Process(target=_run, args=(app, listener), daemon=True).start()
    with _listen(address, port, shared=processes > 1) as listener:
        threading.Thread(target=warm_the_rest, args=(index,), daemon=True).start()
        _announce(index, address, port)
        _run(app, listener)


def _checked_hosts(allowed_hosts: Iterable[str]) -> list[str]:
    names = list(allowed_hosts)
    for name in names:
        if not host_name(name) or "*" in name:
            raise ParameterError(
                f"{option('allowed_hosts')} takes a name like search.example, not {name!r}"
            )
    return names


def _run(app: FastAPI, listener: socket.socket) -> None:
    """Answer requests in this process, until it is interrupted."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    with suppress(KeyboardInterrupt):
        config = uvicorn.Config(
            app,
            http=BoundedConnection,
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=LINGER_SECONDS,
        )
        parent = multiprocessing.parent_process()
        if parent is not None:
            threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def _end_with(parent: BaseProcess) -> None:
    """However the first process ends, none may stay behind and hold the port."""
    parent.join()
    os._exit(0)


def _listen(host: str, port: int, *, shared: bool) -> socket.socket:
    """A listening socket. Other processes may listen on its port too, if it is `shared`."""
    if not host:
        raise ParameterError(
            f"{option('host')} is empty; give an address, or 0.0.0.0 for every one"
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, reuse_port=shared)
    except (OSError, TypeError) as error:
        # Python adds "(while attempting to bind on address ...)", which the message says itself.
        cause, _, _ = str(getattr(error, "strerror", error)).partition(" (while")
        raise ParameterError(
            f"cannot listen on {host}, port {port}: {cause};"
            f" choose another {option('port')} or {option('host')}"
        ) from None


def _announce(index: Index, address: str, port: int) -> None:
    if not ip_address(address).is_loopback:
        notices.warning("there is no password: whoever can reach this port can read every document")
    shown = f"[{address}]" if ":" in address else address
    notices.info("serving %s documents at http://%s:%d/", f"{len(index):,}", shown, port)
