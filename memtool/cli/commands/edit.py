"""edit, commit, update and archive."""

import os
from typing import Any

import click

from memtool.api import Store
from memtool.cli import editor, output
from memtool.cli.options import (
    choice,
    field_options,
    given_fields,
    json_option,
    pass_store,
    store_options,
    text_or_stdin,
)
from memtool.store.memory import Memory
from memtool.store.refs import NotFound

reason_option = click.option("--reason", "-m", help="Why; `history` shows it.")


@click.command("edit")
@click.argument("ref")
@reason_option
@json_option
@pass_store
def edit_command(store: Store, ref: str, reason: str | None, as_json: bool) -> None:
    """Open a memory in $EDITOR, check it and commit it.

    If it is invalid, your text is kept and offered again.

    \b
    Example:
      memtool edit 3f9a1c2e
    """
    memory = store.edit(ref, editor.edit_file, reason=reason)
    return output.emit(memory) if as_json else click.echo(output.line(memory))


@click.command("commit")
@reason_option
@json_option
@pass_store
def commit_command(store: Store, reason: str | None, as_json: bool) -> None:
    """Check and commit edits made in any editor.

    It sets `updated`, and moves files whose status changed. If any file is invalid, nothing is
    committed.

    \b
    Example:
      memtool commit --reason "the limit was raised"
    """
    edits = store.commit(reason=reason)
    if as_json:
        output.emit(edits)
    elif edits:
        click.echo("\n".join(output.plain(f"{edit.action:<8} {edit.path}") for edit in edits))
    else:
        output.say("nothing to commit")


@click.command("update")
@click.argument("refs", nargs=-1, required=True, metavar="REF...")
@field_options
@click.option("--status", type=choice("status"))
@click.option("--text", help="The new text; - reads it from stdin.")
@click.option("--add-tags", "--add-tag", multiple=True, metavar="A,B")
@click.option("--remove-tags", "--remove-tag", multiple=True, metavar="A,B")
@click.option("--unset", multiple=True, metavar="FIELD", help="Remove a field.")
@click.option("--project", help="Move it to this project.")
@click.option("--user", help="Let only this user see it.")
@click.option("--session", metavar="ID", help="The conversation.")
@reason_option
@json_option
def update_command(
    refs: tuple[str, ...], text: str | None, session: str | None, as_json: bool, **fields: Any
) -> None:
    """Set fields on one or several memories.

    Only those lines change. Here --project and --user are fields too.

    \b
    Example:
      memtool update old-plan --status superseded
    """
    options = store_options(session=session)
    options["user"] = options.get("user") or os.environ.get("MEMTOOL_USER") or fields["user"]
    text = None if text is None else text_or_stdin(text, "text")
    changes = {"text": text, **given_fields(fields)}
    try:
        updated = Store.open(**options).update(refs, **changes)
    except NotFound:  # a name may also be that of a memory which is in --project already
        if not fields["project"]:
            raise
        updated = Store.open(**options | {"project": fields["project"]}).update(refs, **changes)
    _report(updated, as_json)


@click.command("archive")
@click.argument("refs", nargs=-1, required=True, metavar="REF...")
@reason_option
@json_option
@pass_store
def archive_command(store: Store, refs: tuple[str, ...], reason: str | None, as_json: bool) -> None:
    """Retire memories without replacing them.

    \b
    Example:
      memtool archive 3f9a1c2e --reason "the service is gone"
    """
    _report(store.archive(refs, reason=reason), as_json)


def _report(memories: list[Memory], as_json: bool) -> None:
    return output.emit(memories) if as_json else click.echo("\n".join(map(output.line, memories)))
