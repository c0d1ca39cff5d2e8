"""The `storm` command, and `python -m storm`."""

import gc
import os
import signal


def main() -> None:
    # Locks and parse trees are many small objects with no cycles among them.
    gc.set_threshold(20_000)
    # Raised inside an import, KeyboardInterrupt can be swallowed or become another error, and
    # there is nothing to tidy up yet. A shell's background job ignores Ctrl-C, and still does.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    from storm.cli import app

    signal.signal(signal.SIGINT, usual)
    app.main()


if __name__ == "__main__":
    main()
