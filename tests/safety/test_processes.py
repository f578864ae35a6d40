"""Tools and workers are bounded, and none outlives us."""

import os
import signal
import subprocess
import sys
from itertools import count, islice

import pytest

from xdsl_verify.frontend import processes
from xdsl_verify.frontend.processes import StartedTool, ToolStopped, run_tool
from xdsl_verify.frontend.workers import WorkerDied, Workers

# Each of these processes holds the pipe, so the pipe ends only when all of them have.
FAMILY = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
from xdsl_verify.frontend.processes import StartedTool, run_tool
from xdsl_verify.frontend.workers import Workers
tool = ["sh", "-c", f"exec >{sys.argv[1]}; sleep 100 & echo; wait"]
started = StartedTool(tool, b"")
with Workers(run_tool, 2) as workers:
    list(workers.map([tool, tool]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_us(number, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    ours = subprocess.Popen([sys.executable, "-c", FAMILY, pipe], stderr=subprocess.PIPE)
    with open(pipe, "r+b", buffering=0) as lines:
        for _ in range(3):
            lines.readline()
        rest = subprocess.Popen(["cat"], stdin=(end := os.open(pipe, os.O_RDONLY)))
    os.close(end)
    ours.send_signal(number)
    ours.communicate(timeout=60)
    assert rest.wait(60) == 0


def test_a_tool_gets_and_gives_more_than_a_pipe_holds():
    text = os.urandom(1 << 20)
    assert run_tool(["cat"], text).stdout == text
    assert StartedTool(["cat"], text).result().stdout == text
    assert run_tool(["sh", "-c", "exit 3"], text).returncode == 3


def test_only_the_ends_of_a_long_log_are_kept():
    said = run_tool(["sh", "-c", "(echo first; yes | head -c 9000000; echo last) >&2"]).stderr
    assert said.startswith(b"first\n")
    assert said.endswith(b"last\n")
    assert len(said) < 3 << 20


def test_a_tool_that_prints_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(processes, "MOST_OUTPUT", 1 << 20)
    assert len(run_tool(["head", "-c", str(1 << 20), "/dev/zero"]).stdout) == 1 << 20
    with pytest.raises(ToolStopped, match="printed more than 1 MiB"):
        run_tool(["yes"])


@pytest.mark.parametrize("script", ["sleep 100", "exec >&- 2>&-; sleep 100", "yes >&2"])
def test_a_tool_that_does_not_end_is_stopped(script):
    with pytest.raises(ToolStopped, match=r"did not end in 0\.1 s"):
        run_tool(["sh", "-c", script], timeout=0.1)


def test_what_a_tool_leaves_in_the_background_is_not_waited_for():
    assert run_tool(["sh", "-c", "sleep 100 & echo done"], timeout=60).stdout == b"done\n"


def test_workers_answer_in_order_and_raise_in_turn():
    with Workers(lambda n: 12 // (4 - n), 3) as workers:
        assert list(islice(workers.map(count()), 4)) == [3, 4, 6, 12]
        assert sorted(workers.as_completed([5, 6])) == [-12, -6]
        with pytest.raises(ZeroDivisionError):
            list(workers.map(range(9)))


def test_a_killed_worker_is_named_as_that():
    killed = pytest.raises(WorkerDied, match="a worker process was killed")
    with killed, Workers(signal.raise_signal, 2) as workers:
        list(workers.map([signal.SIGKILL]))
