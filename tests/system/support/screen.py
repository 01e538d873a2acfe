"""A command on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios

from harness import BIN, wait_for


class Screen:
    def __init__(self, site, *arguments, columns=80, rows=24, **variables):
        self.ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (rows, columns))
        os.set_blocking(self.ours, False)
        self.bytes = b""
        self.process = subprocess.Popen(
            [BIN / "reprise", *map(str, arguments), "--database", site.url],
            stdout=theirs,
            stderr=theirs,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables},
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)

    def text(self):
        """All that it has written so far."""
        with contextlib.suppress(OSError):  # Nothing waits, or its side has closed.
            while chunk := os.read(self.ours, 65536):
                self.bytes += chunk
        return self.bytes.decode(errors="replace").replace("\r\n", "\n")

    def wait_for(self, words):
        wait_for(lambda: words in self.text(), f"{words!r} on the terminal")

    def wait(self):
        wait_for(lambda: (self.text(), self.process.poll())[1] is not None, "the command's end")
        return self.process.returncode


def shown(site, *arguments, **options):
    with Screen(site, *arguments, **options) as screen:
        assert screen.wait() == 0, screen.text()
        return screen.text()
