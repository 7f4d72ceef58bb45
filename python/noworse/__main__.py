"""The `noworse` command."""

import signal
import sys

from . import _core


def main() -> None:
    """Runs the command with this process's arguments, and exits with its status."""
    # Python's handler would wait until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.run(["noworse", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
