"""The command that serves an index."""

from pathlib import Path

from ir_lm.cli.options.arguments import EncoderOption, Repeated
from ir_lm.errors import require


def serve(
    directory: Path,
    /,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    allow_host: Repeated = (),
    allow_origin: Repeated = (),
    access_log: Path | None = None,
    processes: int | None = None,
    preset: str | None = None,
    synonyms: Path | None = None,
    encoder: EncoderOption = None,
) -> None:
    """Serve a search page and a read-only JSON API.

    Parameters
    ----------
    directory
        The index. New commits are picked up as they are made.
    port
        0 takes any that is free.
    host
        The address to listen on. The default is reachable from this machine only.
    allow_host
        A name that clients may reach the server by, beside its address and localhost. Repeat it
        for more.
    allow_origin
        Another site whose pages may call the API, as in https://app.example. Repeat it for more.
    access_log
        A file that gets a line of JSON for each request, or - for standard error.
    processes
        How many answer requests. By default, one for each processor, up to 4. Several need Linux.
    preset
        The preset, such as best or semantic, for the page and any request that names no ranking.
    synonyms
        A file with a group of synonyms on each line, as in: nyc, new york.
    """
    from ir_lm.index import Index

    server = require("ir_lm.web.server", "web")
    index = Index.open(directory, encoder=encoder)
    server.serve(
        index,
        host,
        port,
        allow_host,
        processes,
        allowed_origins=allow_origin,
        access_log=access_log,
        preset=preset,
        synonyms=synonyms,
    )
