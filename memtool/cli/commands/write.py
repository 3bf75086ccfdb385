"""The command line for `add`, `supersede`, `edit`, `commit`, `update` and `archive`."""

import os
from typing import TYPE_CHECKING, Any

import click

from memtool.api import Store
from memtool.cli import editor, output, writing
from memtool.cli.options import (
    TextCommand,
    choice,
    command,
    field_options,
    given_fields,
    store_options,
    text_or_stdin,
)
from memtool.format.memory import Memory
from memtool.format.refs import NotFound

if TYPE_CHECKING:
    from memtool.write.hand_edits import Edit

reason_option = click.option("--reason", "-m", help="Why; `history` shows it.")


@command(
    "add",
    'add "Payment callbacks retry three times." --type decision --tags payments',
    cls=TextCommand,
)
@click.argument("text", required=False)
@field_options
@click.option("--status", type=choice("status"), help="Default: active.")
@click.option("--store", "store_name", metavar="NAME", help="Write to this team store.")
def add_command(store: Store, text: str | None, store_name: str | None, **fields: Any) -> None:
    """Remember one conclusion, from TEXT or stdin."""
    said, given = text_or_stdin(text, "text"), given_fields(fields)
    writing.run(store, lambda s: s.add(said, store=store_name, **given), _report, (said, given))


@command(
    "supersede",
    'supersede 3f9a1c2e "Callbacks retry five times." --reason "the bank asked"',
    cls=TextCommand,
)
@click.argument("ref")
@click.argument("text", required=False)
@click.option("--by", metavar="REF", help="An existing memory, in place of TEXT.")
@click.option("--reason", help="Why it changed.")
@click.option("--store", "store_name", metavar="NAME", help="Share a personal text with its team.")
@field_options
def supersede_command(
    store: Store, ref: str, text: str | None, by: str | None, store_name: str | None, **fields: Any
) -> None:
    """Replace a memory, archiving it with the reason."""
    if by and text:
        raise click.UsageError("give either TEXT or --by")
    text = None if by else text_or_stdin(text, "new text")
    given = given_fields(fields)
    writing.run(store, lambda s: s.supersede(ref, text, by=by, store=store_name, **given), _report)


@command("edit", "edit 3f9a1c2e")
@click.argument("ref")
@reason_option
def edit_command(store: Store, ref: str, reason: str | None) -> None:
    """Open a memory in $EDITOR, check it and commit it.

    If it is invalid, your text is kept and offered again.
    """
    writing.run(store, lambda s: s.edit(ref, editor.edit_file, reason=reason), output.show_memories)


@command("commit", 'commit --reason "the limit was raised"')
@reason_option
def commit_command(store: Store, reason: str | None) -> None:
    """Check and commit edits made in any editor.

    It sets `updated`, and moves files whose status changed. If any file is invalid, nothing is
    committed.
    """
    writing.run(store, lambda s: s.commit(reason=reason), _report_edits)


@command("update", "update old-plan --status superseded", opens=False)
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
def update_command(
    refs: tuple[str, ...], text: str | None, session: str | None, **fields: Any
) -> None:
    """Set fields on one or several memories.

    Only those lines change. Here --project and --user are fields too.
    """
    options = store_options(session=session)
    options["user"] = options.get("user") or os.environ.get("MEMTOOL_USER") or fields["user"]
    text = None if text is None else text_or_stdin(text, "text")
    changes = {"text": text, **given_fields(fields)}

    def update(store: Store) -> list[Memory]:
        try:
            return store.update(refs, **changes)
        except NotFound:  # a name may also be that of a memory which is in --project already
            if not fields["project"]:
                raise
            return store.using(named_project=fields["project"]).update(refs, **changes)

    writing.run(Store.open(**options), update, output.show_memories)


@command("archive", 'archive 3f9a1c2e --reason "the service is gone"')
@click.argument("refs", nargs=-1, required=True, metavar="REF...")
@reason_option
def archive_command(store: Store, refs: tuple[str, ...], reason: str | None) -> None:
    """Retire memories without replacing them."""
    writing.run(store, lambda s: s.archive(refs, reason=reason), output.show_memories)


def _report(memory: Memory) -> None:
    where = f"project {memory.place}" if memory.project else memory.place
    replaces = "".join(f", replacing {old[:8]}" for old in memory.supersedes[-1:])
    pinned = " (pinned)" if memory.pinned else ""
    output.show(memory, f"{memory.short_id} in {where}{pinned}{replaces}: {memory.path}")


def _report_edits(edits: list["Edit"]) -> None:
    output.show(edits, *(f"{edit.action:<8} {edit.path}" for edit in edits))
    output.hint(not edits and "nothing to commit")
