"""A task's messages name options as the caller of the cluster does."""

from functools import partial

import pytest

from ir_lm.options import option, spelling_options

pytest.importorskip("distributed")

from ir_lm.integrations.cluster import Cluster
from ir_lm.integrations.cluster.tasks import run_all


def test_a_task_runs_under_the_callers_spelling():
    tasks = [partial(option, "duplicates", "skip")]
    with Cluster("local", workers=1) as cluster:
        with spelling_options("--{} {}".format):
            assert run_all(cluster.client(), tasks) == ["--duplicates skip"]
        assert run_all(cluster.client(), tasks) == ["duplicates='skip'"]
