"""The command line: a thin front on the Store API."""

import os
import sys


def main() -> None:
    # Idle BLAS threads cost more than they save on one prompt; bulk work brings its own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["inject"] and "--hook" in sys.argv[2:]:
        from memtool.assistants import hook

        sys.exit(hook.main(sys.argv[2:]))
    from memtool.cli import app

    app.run()
