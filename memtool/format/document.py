"""A memory file: read it, write a new one, or change only some of its lines."""

import re
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from frontmatter.default_handlers import YAMLHandler

from memtool import files, secrets
from memtool.errors import MemtoolError
from memtool.format import field_rules, layout, schema, yamltext
from memtool.format.memory import Memory
from memtool.text import shorten

MAX_BYTES = 256 * 1024
MAX_TITLE = 80
LFS_FIX = (
    "in the store, run `git lfs pull` if it has a remote, end .gitattributes with the line "
    "`* -filter`, run `git add --renormalize .` and commit"
)

_ID_NAMESPACE = uuid.UUID("6f1d0c1e-6d65-4d74-8f6f-6c2d6769742e")
_HANDLER = YAMLHandler(fm_boundary=re.compile(r"^-{3,}[ \t]*$", re.MULTILINE))


class Parts(NamedTuple):
    """A file cut at its header; the parts join back into the file."""

    opening: str
    header: str
    closing: str
    body: str


class _Content(NamedTuple):
    """What a valid file says, wherever it is filed."""

    fields: dict[str, Any]
    body: str
    project_line: int
    may_hold_secret: bool


Readings = dict[bytes, _Content]
_known: ContextVar[Readings] = ContextVar("known")


def split(text: str, path: str) -> Parts:
    start = text.lstrip()
    if not _HANDLER.detect(start):
        fix = "start the file with a line `---`, then `status: active`, `created: DATE` and `---`"
        raise MemtoolError("there is no front matter", fix, path, 1)
    try:
        header, body = _HANDLER.split(start)
    except ValueError:
        fix = "end the header with a line `---`"
        raise MemtoolError("the front matter is not closed", fix, path, 1) from None
    begin = text.index("\n", len(text) - len(start)) + 1
    end = begin + len(header) - 1
    return Parts(text[:begin], text[begin:end], text[end : len(text) - len(body)], body)


@contextmanager
def reading_once(earlier: Readings | None = None) -> Iterator[Readings]:
    """Within this block, `parse` reads each text once, and none that is among the `earlier`."""
    token = _known.set(_known.get({}) if earlier is None else earlier)
    try:
        yield _known.get()
    finally:
        _known.reset(token)


def parse(
    path: str, data: bytes, importance_default: str = "normal", stored: bytes = b""
) -> Memory:
    """The one validator of memories: for every write, the git hook and the index.

    `stored` is text that the store holds already, to which newer rules for secrets do not apply.
    """
    check_size(path, len(data))
    text, known = files.decode(data, path), _known.get({})
    try:
        content = known[data] = known.get(data) or _read(path, text)
        memory = _filed(path, content, importance_default)
    except MemtoolError as error:  # it may quote the file
        secrets.refuse(text, path)
        raise error from None
    if content.may_hold_secret:
        secrets.refuse(text, path, stored=stored)
    return memory


def check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        cause = f"a memory may hold at most {MAX_BYTES // 1024} KiB"
        raise MemtoolError(cause, "split it, one conclusion to a memory", path, 1)


def _read(path: str, text: str) -> _Content:
    if text.startswith("version https://git-lfs."):
        raise MemtoolError("this is a Git LFS pointer, and not the memory's text", LFS_FIX, path, 1)
    if (marker := re.search(r"(?m)^<{7} ", text)) and re.search(r"(?m)^>{7} ", text):
        fix = "keep one side and delete the marker lines (indent them if they are an example)"
        line = text.count("\n", 0, marker.start()) + 1
        raise MemtoolError("unresolved merge conflict", fix, path, line)
    parts = split(text, path)
    parsed = yamltext.Parsed(parts.header, path, parts.opening.count("\n") + 1)
    fields = schema.check(parsed, "memory")
    body = re.sub(r"\A\s*\n", "", parts.body).rstrip()
    body_line = text.count("\n", 0, len(text) - len(parts.body.lstrip())) + 1

    if re.match(r"---[ \t]*\n\s*[\w-]+:(?s:.*?)\n---[ \t]*(\n|$)", body):
        raise MemtoolError("a second header follows the first", "merge the two", path, body_line)
    if not body and "title" not in fields:
        raise MemtoolError("the memory is empty", "write it below the header", path, body_line)
    if "\0" in body:
        raise MemtoolError("the text holds NUL bytes", "save it as UTF-8 text", path, body_line)
    if fields.get("session_only") and "session" not in fields:
        line = parsed.line_of(("session_only",))
        raise MemtoolError("`session_only` needs a session", "name it with `session`", path, line)
    fields["title"] = fields.get("title") or title_of(body)
    suspect = not fields.get("allow_secret") and any(secrets.find(text))
    return _Content(
        fields, body, parsed.line_of(("project",)) if "project" in fields else 1, suspect
    )


def _filed(path: str, content: _Content, importance_default: str) -> Memory:
    fields = content.fields
    if path.startswith(f"{layout.INBOX}/"):
        project = layout.project_slug(fields["project"]) if "project" in fields else None
    else:
        project = layout.project_of(path)
        folder = project or "global"
        if layout.slug(fields.get("project", folder)) != layout.slug(folder):
            cause = f"`project` is {fields['project']}, but the file is in the folder of {folder}"
            fix = "move the file, or correct or remove the line"
            raise MemtoolError(cause, fix, path, content.project_line)
    defaults = {
        "id": fields.get("id") or derived_id(project, layout.name_of(path)),
        "updated": fields["created"],
        "importance": importance_default,
    }
    return Memory(**{**defaults, **fields, "project": project}, path=path, text=content.body)


def derived_id(project: str | None, name: str) -> str:
    return str(uuid.uuid5(_ID_NAMESPACE, f"{layout.scope_folder(project)}/{name}"))


def title_of(body: str) -> str:
    """The first heading outside code, else the first sentence."""
    prose = re.sub(r"(?ms)^(```|~~~).*?(^\1|\Z)", "", body).strip() or body.strip("`~ \n")
    if heading := re.search(r"(?m)^#{1,6}[^\S\n]+(\S.*)", prose):
        title = re.sub(r" #+$", "", heading[1].rstrip())
    else:
        first = " ".join(prose[: 4 * MAX_TITLE].split("\n")[0].split())
        title = re.split(r"[。！？]|(?<!\be\.g)(?<!\bi\.e)(?<!^\d)[.!?](?: |$)", first)[0] or first
    return shorten(title, MAX_TITLE)


def compose(text: str, fields: Mapping[str, Any]) -> bytes:
    """A new file, with the fields that say something, in the schema's order."""
    order = [*schema.definition("memory")["properties"], *fields]
    header = yamltext.dump({key: fields[key] for key in order if fields.get(key)})
    return f"---\n{header}---\n{_clean(text)}\n".encode(errors="replace")


def compose_for_team(memory: Memory, team_ids: Collection[str] = ()) -> bytes:
    """Return a new file with the memory's text and only the fields that may go to a team.

    Unknown keys and comments stay behind. So do links, except those to the ids in `team_ids`.
    """
    fields = field_rules.shareable(memory._asdict(), team_ids)
    if memory.title == title_of(memory.text):
        del fields["title"]  # a title that is not written down follows later edits of the text
    return compose(memory.text, fields)


def amend(path: str, data: bytes, changes: Mapping[str, Any], text: str | None = None) -> bytes:
    """The file with these fields set (None removes one) and, if given, a new body.

    Every other line stays as it is, as do a BOM and CRLF line ends.
    """
    parts = split(files.decode(data, path), path)
    header = parts.header
    for key, value in changes.items():
        header = yamltext.assign(header, (key,), value, path)
    body = parts.body if text is None else f"\n{_clean(text)}\n"
    return like(data, "".join(parts._replace(header=header, body=body)))


def like(original: bytes, text: str) -> bytes:
    """Encode `text` with the BOM and the line ends that `original` has."""
    if b"\r\n" in original:
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if original.startswith(b"\xef\xbb\xbf") else "utf-8", "replace")


def _clean(text: str) -> str:
    return re.sub(r"\A\s*\n", "", re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))).rstrip()
