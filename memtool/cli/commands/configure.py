"""The command line for `config` and `project`."""

import json
import sys

import click

from memtool import platforms
from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command

_WORDS_AFTER_VERB = {"list": 0, "get": 1, "unset": 1, "set": 2}


@command("config", "config language zh")
@click.argument("words", nargs=-1, metavar="[NAME [VALUE]]")
@click.option("--local", is_flag=True, help="For this machine only.")
@click.option("--unset", is_flag=True, help="Return NAME to its default.")
def config_command(store: Store, words: tuple[str, ...], local: bool, unset: bool) -> None:
    """List the settings, show one, or change one.

    `get`, `set`, `unset` or `list` may come first, as in git.
    """
    verb = None
    if words and words[0] in _WORDS_AFTER_VERB:
        verb = words[0]
        words = words[1:]
    if unset:
        verb = "unset"
    if len(words) > 2 or (verb is not None and len(words) != _WORDS_AFTER_VERB[verb]):
        raise click.UsageError("give a NAME to show or unset it, or a NAME and a VALUE to set it")

    if verb == "unset":
        store.config_unset(words[0], local=local)
    value = store.config(*words, local=local)
    if words:
        output.show(value, _shown(value))
    else:
        lines = [f"{name}: {_shown(setting)}" for name, setting in value.items()]
        output.show(value, *lines)


def _shown(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


@command(
    "project", "project link checkout", cls=click.Group, invoke_without_command=True, opens=False
)
@click.pass_context
def project_command(ctx: click.Context) -> None:
    """List projects, tie this folder to one, or turn memtool off here."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_projects)


@command("list", "project list", group=project_command)
def list_projects(store: Store) -> None:
    """List projects; * marks the current one."""
    projects = store.project_list()
    lines = []
    for row in projects:
        mark = " "
        if row["current"]:
            mark = "*"
        places = ", ".join(row["remotes"] + row["folders"])
        lines.append(f"{mark} {row['project']:<24} {row['live']:>5} live  {places}")
    output.show(projects, *lines)


@command("link", "project link checkout", group=project_command)
@click.argument("slug")
@click.option("--store", "store_name", default="personal", help="The team store that has it.")
def link_project(store: Store, slug: str, store_name: str) -> None:
    """Tie this repository or folder to a project."""
    project = store.project_link(slug, store=store_name)
    output.show({"project": project}, f"This folder now belongs to the project {project}")


@command("split", "project split clinic 3f9a1c2e 81be07d4", group=project_command)
@click.argument("name")
@click.argument("refs", nargs=-1, metavar="[REF]...")
@click.option("--store", "store_name", default="personal", help="The team store that has it.")
def split_project(store: Store, name: str, refs: tuple[str, ...], store_name: str) -> None:
    """Give this repository a project of its own, and move its memories there.

    With no REF, a terminal asks about each memory of the project that it leaves.
    """
    if not refs and not output.wants_json() and platforms.is_terminal(sys.stdin):
        refs = _ask_which_to_move(store, name, store_name)
    moved = store.project_split(name, refs, store=store_name)
    done = f"This folder is now the project {name}; {len(moved)} moved there"
    output.show({"project": name, "moved": moved}, done)


def _ask_which_to_move(store: Store, project: str, store_name: str) -> tuple[str, ...]:
    ids = []
    for memory in store.list(all=True):
        if not memory.project or memory.store != store_name:
            continue
        wanted = click.confirm(f"{output.line(memory)}\n  Move it to {project}?")
        if wanted:
            ids.append(memory.id)
    return tuple(ids)


@command("off", "project off", group=project_command)
def turn_off(store: Store) -> None:
    """Turn off the hook, capture and assistants' writes in this repository.

    It holds on this machine, also for the repository's worktrees and submodules.
    """
    root = store.project_off()
    done = f"memtool is off in {root}; `memtool project on` turns it on again"
    output.show({"repository": str(root), "off": True}, done)


@command("on", "project on", group=project_command)
def turn_on(store: Store) -> None:
    """Turn memtool on again in this repository."""
    root = store.project_on()
    output.show({"repository": str(root), "off": False}, f"memtool is on in {root}")
