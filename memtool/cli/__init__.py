"""The command line: a thin front on the Store API."""

import gc
import os
import sys

_THREADS = "OPENBLAS_NUM_THREADS"
_THREADS_WERE_SET = _THREADS in os.environ
# These only attach NumPy's help texts, which takes a twentieth of a prompt's time.
_NUMPY_HELP = ("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars")


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # file names are UTF-8 in git, whatever the locale
        command = [sys.executable, "-P", "-X", "utf8", "-m", "memtool", *sys.argv[1:]]
        os.execv(sys.executable, [part.encode(errors="surrogateescape") for part in command])
    # Idle BLAS threads cost more than they save on one prompt; bulk work brings its own.
    os.environ.setdefault(_THREADS, "1")
    gc.set_threshold(200_000)  # imports make much that lives on; collecting it is a tenth of a run
    for name in _NUMPY_HELP:
        sys.modules.setdefault(name, type(sys)(name))
    if _is_hook(sys.argv[1:]):
        from memtool.assistants import hook

        os._exit(hook.main(sys.argv[1:]))  # work that ran out of time is not waited for
    from memtool.cli import app

    try:
        app.run()
    except SystemExit as end:
        if sys.argv[1:2] in (["inject"], ["add"]) and not end.code:
            os._exit(0)  # there is nothing to put away, and Python would take long over it
        raise


def user_environment() -> dict[str, str]:
    """The environment as it was before `main` added to it."""
    return {k: v for k, v in os.environ.items() if k != _THREADS or _THREADS_WERE_SET}


def _is_hook(args: list[str]) -> bool:
    """Click must not see a hook's arguments: its exit status for a wrong one blocks the prompt."""
    words = (
        arg
        for before, arg in zip(["", *args], args, strict=False)
        if not arg.startswith("-") and before not in ("--project", "--user")
    )
    options = args[: args.index("--")] if "--" in args else args
    return next(words, "") == "inject" and "--hook" in options and "--help" not in options
