"""The command line for `config` and `project`."""

import json
import sys

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command


@command("config", "config language zh")
@click.argument("words", nargs=-1, metavar="[NAME [VALUE]]")
@click.option("--local", is_flag=True, help="For this machine only.")
@click.option("--unset", is_flag=True, help="Return NAME to its default.")
def config_command(store: Store, words: tuple[str, ...], local: bool, unset: bool) -> None:
    """List the settings, show one, or change one.

    `get`, `set`, `unset` or `list` may come first, as in git.
    """
    verb = words[0] if words[:1] in (("get",), ("set",), ("unset",), ("list",)) else ""
    words, unset = words[bool(verb) :], unset or verb == "unset"
    expected = (1,) if unset else {"get": (1,), "set": (2,), "list": (0,)}.get(verb, (0, 1, 2))
    if len(words) not in expected:
        raise click.UsageError("give a NAME to show or unset it, or a NAME and a VALUE to set it")
    if unset:
        store.config_unset(words[0], local=local)
    value = store.config(*words, local=local)
    rows = [_shown(value)] if words else [f"{k}: {_shown(inner)}" for k, inner in value.items()]
    output.show(value, *rows)


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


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
    projects, lines = store.project_list(), []
    for row in projects:
        mark, places = " *"[row["current"]], ", ".join([*row["remotes"], *row["folders"]])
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
    if not (refs or output.wants_json()) and sys.stdin.isatty():
        own = [m for m in store.list(all=True) if m.project and m.store == store_name]
        refs = tuple(m.id for m in own if click.confirm(f"{output.line(m)}\n  Move it to {name}?"))
    moved = store.project_split(name, refs, store=store_name)
    done = f"This folder is now the project {name}; {len(moved)} moved there"
    output.show({"project": name, "moved": moved}, done)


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
