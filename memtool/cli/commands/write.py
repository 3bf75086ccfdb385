"""The command line for `add`, `supersede`, `edit`, `commit`, `update` and `archive`."""

import os
from typing import Any

import click

from memtool.api import Store
from memtool.cli import editor, output
from memtool.cli.field_flags import field_options, given_fields
from memtool.cli.options import TextCommand, choice, command, store_options, text_or_stdin
from memtool.errors import MemtoolError
from memtool.format.memory import Memory
from memtool.format.refs import NotFound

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
    memory = store.add(text_or_stdin(text, "text"), store=store_name, **given_fields(fields))
    _report(memory)
    _mention_similar(store, memory)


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
    _report(store.supersede(ref, text, by=by, store=store_name, **given_fields(fields)))


@command("edit", "edit 3f9a1c2e")
@click.argument("ref")
@reason_option
def edit_command(store: Store, ref: str, reason: str | None) -> None:
    """Open a memory in $EDITOR, check it and commit it.

    If it is invalid, your text is kept and offered again.
    """
    output.show_memories(store.edit(ref, editor.edit_file, reason=reason))


@command("commit", 'commit --reason "the limit was raised"')
@reason_option
def commit_command(store: Store, reason: str | None) -> None:
    """Check and commit edits made in any editor.

    It sets `updated`, and moves files whose status changed. If any file is invalid, nothing is
    committed.
    """
    edits = store.commit(reason=reason)
    lines = [f"{edit.action:<8} {edit.path}" for edit in edits]
    output.show(edits, *lines)
    if not edits:
        output.hint("nothing to commit")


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
    # With no other user given, read as the one in --user, who can still see the result.
    options["user"] = options.get("user") or os.environ.get("MEMTOOL_USER") or fields["user"]
    if text is not None:
        text = text_or_stdin(text, "text")
    changes = given_fields(fields)
    store = Store.open(**options)
    try:
        memories = store.update(refs, text=text, **changes)
    except NotFound:  # a name may also be that of a memory which is in --project already
        if not fields["project"]:
            raise
        memories = store.using(named_project=fields["project"]).update(refs, text=text, **changes)
    output.show_memories(memories)


@command("archive", 'archive 3f9a1c2e --reason "the service is gone"')
@click.argument("refs", nargs=-1, required=True, metavar="REF...")
@reason_option
def archive_command(store: Store, refs: tuple[str, ...], reason: str | None) -> None:
    """Retire memories without replacing them."""
    output.show_memories(store.archive(refs, reason=reason))


def _report(memory: Memory) -> None:
    where = f"project {memory.place}" if memory.project else memory.place
    line = f"{memory.short_id} in {where}"
    if memory.pinned:
        line += " (pinned)"
    if memory.supersedes:
        line += f", replacing {memory.supersedes[-1][:8]}"
    output.show(memory, f"{line}: {memory.path}")


def _mention_similar(store: Store, memory: Memory) -> None:
    """Point out the memories that the new one may be meant to replace."""
    try:
        similar = store.similar(memory)
    except (MemtoolError, OSError):
        return  # the memory is stored, and indexing has reported the fault already
    for other in similar:
        if other.id != memory.id:
            output.say(
                f"similar to {other.short_id}: {other.title}\n  If the new one replaces it: "
                f'memtool supersede {other.short_id} --by {memory.short_id} --reason "…"'
            )
