"""Runs commands within the time that is left, and logs what they print."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time

# reprise-worker needs 2 s to kill its trial.
GRACE_S = 3
LOGGED_CHARACTERS_MAX = 200_000


class OutOfTime(Exception):
    """The whole run's time is spent."""


class StepError(Exception):
    """A step has no figures to judge."""


def _stop(process):
    """A process that is stuck in the driver may never die, so neither wait is endless."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_S)


class Budget:
    def __init__(self, seconds, log_path):
        self.seconds = seconds
        self.log_path = log_path
        self.restart()

    def restart(self):
        self.start = time.monotonic()

    def log(self, heading, *texts):
        half = LOGGED_CHARACTERS_MAX // 2
        with self.log_path.open("a", encoding="utf-8", errors="replace") as file:
            print(f"=== {time.strftime('%T', time.gmtime())} {heading}", file=file)
            for text in filter(None, texts):
                cut = f"{text[:half]}\n[...]\n{text[-half:]}" if len(text) > 2 * half else text
                print(cut.rstrip(), file=file)

    def spent_s(self):
        return time.monotonic() - self.start

    def left_s(self):
        return self.seconds - self.spent_s()

    def run(self, argv, limit_s, environment=None, folder=None, quiet=False):
        """Returns a CompletedProcess, whatever its exit status. A quiet one logs only a failure."""
        argv = [str(word) for word in argv]
        if self.left_s() <= 0:
            raise OutOfTime
        if not quiet:
            self.log(shlex.join(argv))
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=environment,
                cwd=folder,
                start_new_session=True,
            )
            try:
                process.wait(min(limit_s, self.left_s()))
            except subprocess.TimeoutExpired:
                if self.left_s() <= 0:
                    raise OutOfTime from None
                raise StepError(f"{argv[0]} did not end within {limit_s:.0f} s") from None
            finally:
                _stop(process)
                printed = _text(output), _text(errors)
                if process.returncode != 0 or not quiet:
                    self.log(f"{os.path.basename(argv[0])} ended: {process.returncode}", *printed)
            return subprocess.CompletedProcess(argv, process.returncode, *printed)

    def output(self, argv, limit_s, environment=None, **options):
        """What a command printed, which must succeed."""
        done = self.run(argv, limit_s, environment, **options)
        if done.returncode != 0:
            raise _failure(done)
        return done.stdout


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace")


def _failure(done):
    said = (done.stderr or done.stdout).strip()[-1500:]
    return StepError(f"{os.path.basename(done.args[0])} exited with {done.returncode}: {said}")


def json_of(done):
    try:
        return json.loads(done.stdout)
    except ValueError:
        raise _failure(done) from None
