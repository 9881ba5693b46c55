"""A parser is allowed processor time, so a busy machine refuses no file."""

import time

from ir_lm.formats.io import parser_process


def test_waiting_is_not_counted_and_work_is():
    assert parser_process._PROCESS.ask((time.sleep, 0.5, 0.2)) == (None, None)
    assert parser_process._PROCESS.ask((exec, "while True: pass", 0.2)) is None
