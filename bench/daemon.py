"""Vowpal Wabbit's daemon on the clicks workload, as the service's peer. It keeps nothing on disk.

    python bench/daemon.py

The daemon binds every address, so this runs in a network namespace of its own. Linux only.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import workloads
from timing import VW

ROWS = 100_000


def seconds(port: int, text: bytes, replies: int) -> float:
    """Sends all lines without waiting, which is the daemon's fastest way."""
    with socket.create_connection(("127.0.0.1", port), 60) as link, ThreadPoolExecutor() as pool:
        start = time.perf_counter()
        pool.submit(link.sendall, text)
        while replies:
            received = link.recv(1 << 16)
            assert received, "the daemon hung up"
            replies -= received.count(b"\n")
        return time.perf_counter() - start


def main() -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    lines = workloads.vw_lines(next(workloads.blocks("clicks", ROWS, 1))).splitlines(keepends=True)
    text = b"".join(line[line.index(b"|") :] + line for line in lines)
    with tempfile.TemporaryDirectory() as folder:
        port = Path(folder, "port")
        options = "--daemon --foreground --num_children 1 --port 0 --loss_function logistic --quiet"
        # The launcher reads nothing unless it sees --passes.
        command = [*VW, *options.split(), "--passes", "1", "--port_file", port]
        daemon = subprocess.Popen(command, start_new_session=True)
        try:
            while daemon.poll() is None and not (port.exists() and port.read_text()):
                time.sleep(0.1)
            best = min(seconds(int(port.read_text()), text, 2 * ROWS) for _ in range(3))
        finally:
            os.killpg(daemon.pid, signal.SIGKILL)
    print(f"{ROWS / best:,.0f} rows a second, each predicted and then learned")


if __name__ == "__main__":
    if sys.argv[1:] != ["inside"]:
        os.execvp("unshare", ["unshare", "-rn", sys.executable, __file__, "inside"])
    main()
