"""Runs another tool, within limits of time and output, so that it never outlives us."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from math import inf
from pathlib import Path

from ..diagnostics.errors import CommandError

__all__ = ["Done", "ProcessGroup", "StartedTool", "ToolStopped", "run_tool"]

Done = subprocess.CompletedProcess[bytes]

MOST_OUTPUT = 256 << 20
"""The bytes that a tool may print, beyond `_MOST_GROWTH` times its input."""
_MOST_GROWTH = 4
_KEPT_OF_ERRORS = 1 << 20
_CHUNK = 1 << 16
_QUIET_SECONDS = 1.0


class ToolStopped(CommandError):
    """We ended the tool. `code` says why: `timeout` or `output-limit`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


class ProcessGroup:
    """A process group that is killed when it is closed, or when this process ends in any way.

    No handler of ours runs after SIGKILL. So the group's leader is a shell that waits on a pipe
    from us, which the kernel closes when we die. The shell then kills the group, and with it
    whatever the members have started.
    """

    def __init__(self) -> None:
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.id = self._leader.pid

    def join(self) -> None:
        """Move a forked child into the group. Its copy of the pipe would keep the group alive."""
        assert self._leader.stdin is not None
        os.setpgid(0, self.id)
        self._leader.stdin.close()

    def kill(self) -> None:
        """Kill every member."""
        # Until the leader has been waited for, no other group can get its number.
        if self._leader.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.id, signal.SIGKILL)

    def close(self) -> None:
        """Kill every member, and release the leader."""
        self.kill()
        self._leader.communicate()


def run_tool(
    words: Sequence[str],
    input: bytes = b"",
    *,
    timeout: float | None = None,
    cwd: str | Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Done:
    """Run these words, never through a shell. Raises `ToolStopped`, or OSError if it cannot start.

    Of a long standard error, only the start and the end are kept.
    """
    return _Run(words, input, timeout, cwd, env).finish()


class StartedTool:
    """As `run_tool`, but the tool runs on another core until its result is asked for."""

    def __init__(self, words: Sequence[str], input: bytes, *, timeout: float | None = None) -> None:
        self._done = Future[Done]()
        self._run = _Run(words, input, timeout, None, None)
        # Python would wait for any other thread before it exits.
        threading.Thread(target=self._finish, daemon=True).start()

    def _finish(self) -> None:
        try:
            self._done.set_result(self._run.finish())
        except Exception as error:
            self._done.set_exception(error)

    def result(self) -> Done:
        """Wait for the tool."""
        try:
            return self._done.result()
        finally:
            self.cancel()

    def cancel(self) -> None:
        """End the tool, if it still runs."""
        self._run.group.kill()


class _Run:
    """A tool that has started, and what it has printed so far."""

    def __init__(
        self,
        words: Sequence[str],
        input: bytes,
        timeout: float | None,
        cwd: str | Path | None,
        env: Mapping[str, str] | None,
    ) -> None:
        self._timeout = inf if timeout is None else timeout
        self._deadline = time.monotonic() + self._timeout
        self._unsent = memoryview(input)
        self._most_output = MOST_OUTPUT + _MOST_GROWTH * len(input)
        self._output, self._errors = bytearray(), bytearray()
        self.group = ProcessGroup()
        try:
            self._process = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=cwd,
                env=env,
                process_group=self.group.id,
            )
        except BaseException:
            self.group.close()
            raise

    def finish(self) -> Done:
        with self._process as process:
            try:
                self._exchange()
                while process.poll() is None:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(self._time_to_wait())
            finally:
                self.group.close()
                # The tool may have left the group, as `timeout` does.
                process.kill()
        return Done(process.args, process.returncode, bytes(self._output), bytes(self._errors))

    def _time_to_wait(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise ToolStopped("timeout", f"the command did not end in {self._timeout:g} s")
        return min(left, _QUIET_SECONDS)

    def _exchange(self) -> None:
        """Feed the tool and read from it, until it has closed its streams or has ended."""
        stdin, stdout, stderr = self._process.stdin, self._process.stdout, self._process.stderr
        assert stdin is not None
        assert stdout is not None
        assert stderr is not None
        os.set_blocking(stdin.fileno(), False)
        with selectors.DefaultSelector() as selector:
            selector.register(stdin, selectors.EVENT_WRITE, self._send)
            selector.register(stdout, selectors.EVENT_READ, self._read_output)
            selector.register(stderr, selectors.EVENT_READ, self._read_errors)
            while selector.get_map():
                has_ended = self._process.poll() is not None
                ready = selector.select(self._time_to_wait())
                if has_ended and not ready:
                    # Something that it left in the background holds the streams open.
                    return
                for key, _ in ready:
                    goes_on = key.data(key.fd)
                    if not goes_on:
                        selector.unregister(key.fileobj)
                        if key.fileobj is stdin:
                            stdin.close()

    def _send(self, descriptor: int) -> bool:
        try:
            sent = os.write(descriptor, self._unsent[:_CHUNK])
        except BrokenPipeError:
            # A tool need not read its input.
            return False
        self._unsent = self._unsent[sent:]
        return len(self._unsent) > 0

    def _read_output(self, descriptor: int) -> bool:
        chunk = os.read(descriptor, _CHUNK)
        self._output += chunk
        if len(self._output) > self._most_output:
            message = f"the command printed more than {self._most_output >> 20} MiB"
            raise ToolStopped("output-limit", message)
        return len(chunk) > 0

    def _read_errors(self, descriptor: int) -> bool:
        chunk = os.read(descriptor, _CHUNK)
        self._errors += chunk
        if len(self._errors) > 2 * _KEPT_OF_ERRORS:
            half = _KEPT_OF_ERRORS // 2
            self._errors[half:-half] = b"\n...\n"
        return len(chunk) > 0
