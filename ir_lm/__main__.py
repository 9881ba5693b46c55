"""`python -m ir_lm` is the `ir-lm` command."""

from ir_lm.cli.main import run_and_exit

run_and_exit()
