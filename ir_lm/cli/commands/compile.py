"""The command that compiles every kernel ahead of its first use."""


def compile_all(*, processes: int | None = None) -> None:
    """Compile everything for this machine now, so that no later command has to wait.

    Parameters
    ----------
    processes
        How many compile at once. By default, one for each processor, up to 8.
    """
    from ir_lm.jit.preparation import compile_kernels

    report = compile_kernels(processes)
    print(f"All {report.kernels} kernels are ready ({report.compiled} new), in {report.folder}")
