"""A relay on the loopback that is as slow as a rented host's link may be."""

import contextlib
import queue
import socket
import threading
import time


class SlowLink:
    """Each direction has the rate, for all connections together, and a buffer without end."""

    def __init__(self, target, bytes_per_s, round_trip_s):
        self.target, self.bytes_per_s, self.delay_s = target, bytes_per_s, round_trip_s / 2
        self.server = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self.server.getsockname()[1]}"
        self.carried = {"up": 0, "down": 0}
        self.free_at = {"up": 0.0, "down": 0.0}
        self.sockets = [self.server]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self.server.accept()[0], socket.socket(socket.AF_UNIX)
                self.sockets += [near, far]
                far.connect(self.target.removeprefix("ipc://"))
                for way, source, sink in (("up", near, far), ("down", far, near)):
                    pieces = queue.SimpleQueue()
                    for work, ends in ((self._read, (way, source)), (self._write, (sink,))):
                        threading.Thread(target=work, args=(*ends, pieces), daemon=True).start()

    def _read(self, way, source, pieces):
        with contextlib.suppress(OSError):
            while piece := source.recv(1400):
                start = max(self.free_at[way], time.monotonic())
                self.free_at[way] = start + len(piece) / self.bytes_per_s
                self.carried[way] += len(piece)
                pieces.put((self.free_at[way] + self.delay_s, piece))
        pieces.put(None)

    def _write(self, sink, pieces):
        with contextlib.suppress(OSError):
            for due, piece in iter(pieces.get, None):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)
