"""The command line: a thin front on the Store API."""

import gc
import os
import sys

from memtool import platforms

_DEFAULT_VARIABLES = {
    # Idle BLAS threads cost more than they save on one prompt. Bulk work starts its own threads.
    "OPENBLAS_NUM_THREADS": "1",
    platforms.PATH_ONLY_VARIABLE: "1",  # for what libraries start, such as the editor
}
_ADDED_VARIABLES = [name for name in _DEFAULT_VARIABLES if name not in os.environ]
_GLOBAL_OPTIONS_WITH_VALUES = ("--project", "--user")
# These leave nothing to clean up, and Python's own shutdown would be a tenth of their time.
_EXIT_AT_ONCE = ("inject", "add")


def main() -> None:
    args = sys.argv[1:]
    if sys.getfilesystemencoding() != "utf-8":  # file names are UTF-8 in git, whatever the locale
        command = [sys.executable, "-P", "-X", "utf8", "-m", "memtool", *args]
        os.execv(sys.executable, [part.encode(errors="surrogateescape") for part in command])
    for name, value in _DEFAULT_VARIABLES.items():
        os.environ.setdefault(name, value)
    # Imports create many objects that live on, and scanning them would be a tenth of a run.
    gc.set_threshold(200_000)

    # Click must not see a hook's arguments: its exit status for a wrong one blocks the prompt.
    if _is_hook(args):
        from memtool.assistants import hook

        os._exit(hook.main(args))  # work that ran out of time is not waited for

    from memtool.cli import app

    try:
        app.run()
    except SystemExit as end:
        if _command_name(args) in _EXIT_AT_ONCE and not end.code:
            os._exit(0)
        raise


def user_environment() -> dict[str, str]:
    """Return the environment as it was before `main` added to it."""
    environment = dict(os.environ)
    for name in _ADDED_VARIABLES:
        environment.pop(name, None)
    return environment


def _is_hook(args: list[str]) -> bool:
    options = args
    if "--" in args:
        options = args[: args.index("--")]
    return _command_name(args) == "inject" and "--hook" in options and "--help" not in options


def _command_name(args: list[str]) -> str:
    """Return the first argument that is neither an option nor an option's value."""
    previous = ""
    for arg in args:
        if not arg.startswith("-") and previous not in _GLOBAL_OPTIONS_WITH_VALUES:
            return arg
        previous = arg
    return ""
