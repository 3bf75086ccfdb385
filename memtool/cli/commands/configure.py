"""config and project."""

import json
import sys

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store


@click.command("config")
@click.argument("words", nargs=-1, metavar="[NAME [VALUE]]")
@click.option("--local", is_flag=True, help="For this machine only.")
@click.option("--unset", is_flag=True, help="Return NAME to its default.")
@json_option
@pass_store
def config_command(
    store: Store, words: tuple[str, ...], local: bool, unset: bool, as_json: bool
) -> None:
    """List the settings, show one, or change one.

    `get`, `set`, `unset` or `list` may come first, as in git.

    \b
    Example:
      memtool config language zh
    """
    verb = words[0] if words[:1] in (("get",), ("set",), ("unset",), ("list",)) else ""
    words, unset = words[bool(verb) :], unset or verb == "unset"
    expected = (1,) if unset else {"get": (1,), "set": (2,), "list": (0,)}.get(verb, (0, 1, 2))
    if len(words) not in expected:
        raise click.UsageError("give a NAME to show or unset it, or a NAME and a VALUE to set it")
    if unset:
        store.config_unset(words[0], local=local)
    value = store.config(*words, local=local)
    if as_json:
        output.emit(value)
    elif words:
        click.echo(_shown(value))
    else:
        click.echo("\n".join(f"{name}: {_shown(inner)}" for name, inner in value.items()))


def _shown(value: object) -> str:
    return output.plain(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@click.group("project", invoke_without_command=True)
@json_option
@click.pass_context
def project_command(ctx: click.Context, as_json: bool) -> None:
    """List projects, or tie this folder to one.

    \b
    Example:
      memtool project link checkout
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_projects, as_json=as_json)


@project_command.command("list")
@json_option
@pass_store
def list_projects(store: Store, as_json: bool) -> None:
    """List projects; * marks the current one.

    \b
    Example:
      memtool project list
    """
    projects = store.project_list()
    if as_json:
        output.emit(projects)
    for row in [] if as_json else projects:
        places = ", ".join([*row["remotes"], *row["folders"]])
        mark = "*" if row["current"] else " "
        click.echo(output.plain(f"{mark} {row['project']:<24} {row['live']:>5} live  {places}"))


@project_command.command("link")
@click.argument("slug")
@click.option("--store", "store_name", default="personal", help="The team store that has it.")
@json_option
@pass_store
def link_project(store: Store, slug: str, store_name: str, as_json: bool) -> None:
    """Tie this repository or folder to a project.

    \b
    Example:
      memtool project link checkout
    """
    project = store.project_link(slug, store=store_name)
    if as_json:
        output.emit({"project": project})
    else:
        click.echo(output.plain(f"This folder now belongs to the project {project}"))


@project_command.command("split")
@click.argument("name")
@click.argument("refs", nargs=-1, metavar="[REF]...")
@click.option("--store", "store_name", default="personal", help="The team store that has it.")
@json_option
@pass_store
def split_project(
    store: Store, name: str, refs: tuple[str, ...], store_name: str, as_json: bool
) -> None:
    """Give this repository a project of its own, and move its memories there.

    With no REF, a terminal asks about each memory of the project that it leaves.

    \b
    Example:
      memtool project split clinic 3f9a1c2e 81be07d4
    """
    if not (refs or as_json) and sys.stdin.isatty():
        own = [m for m in store.list(all=True) if m.project and m.store == store_name]
        refs = tuple(m.id for m in own if click.confirm(f"{output.line(m)}\n  Move it to {name}?"))
    moved = store.project_split(name, refs, store=store_name)
    if as_json:
        output.emit({"project": name, "moved": moved})
    else:
        click.echo(output.plain(f"This folder is now the project {name}; {len(moved)} moved there"))
