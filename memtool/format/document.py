"""A memory file: read it, write a new one, or change only some of its lines."""

import re
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from frontmatter.default_handlers import YAMLHandler

from memtool import fences, files, secrets
from memtool.errors import MemtoolError
from memtool.format import field_rules, layout, schema, yamltext
from memtool.format.memory import Memory
from memtool.text import first_sentence, shorten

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


Readings = dict[bytes, _Content]  # a cache of what has been parsed, by the file's content
_readings: ContextVar[Readings] = ContextVar("readings")


def split(text: str, path: str) -> Parts:
    """Cut a file at its header. Raise if it has none."""
    stripped = text.lstrip()
    if not _HANDLER.detect(stripped):
        fix = "start the file with a line `---`, then `status: active`, `created: DATE` and `---`"
        raise MemtoolError("there is no front matter", fix, path, 1)
    try:
        header, body = _HANDLER.split(stripped)
    except ValueError:
        fix = "end the header with a line `---`"
        raise MemtoolError("the front matter is not closed", fix, path, 1) from None

    leading_space = len(text) - len(stripped)
    header_start = text.index("\n", leading_space) + 1
    # The handler's header begins with the line end of the opening `---`.
    header_end = header_start + len(header) - 1
    body_start = len(text) - len(body)
    return Parts(
        opening=text[:header_start],
        header=text[header_start:header_end],
        closing=text[header_end:body_start],
        body=body,
    )


@contextmanager
def parse_cache(earlier: Readings | None = None) -> Iterator[Readings]:
    """Cache the work of `parse` within this block, and yield the cache.

    The cache is `earlier` if that is given, else that of an enclosing block, else a new one.
    """
    if earlier is None:
        earlier = _readings.get({})
    token = _readings.set(earlier)
    try:
        yield earlier
    finally:
        _readings.reset(token)


def parse(
    path: str, data: bytes, importance_default: str = "normal", stored: bytes = b""
) -> Memory:
    """Return the memory in a file, or raise. Every write, the git hook and the index use this.

    `stored` is text that the store holds already, to which newer rules for secrets do not apply.
    """
    check_size(path, len(data))
    text = files.decode(data, path)
    cache = _readings.get({})
    try:
        content = cache.get(data)
        if content is None:
            content = _read(path, text)
            cache[data] = content
        memory = _memory_at(path, content, importance_default)
    except MemtoolError as error:
        # The error may quote the file, so a secret in the file is reported in its place.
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
    _refuse_git_leftovers(path, text)
    parts = split(text, path)
    parsed = yamltext.Parsed(parts.header, path, first_line=parts.opening.count("\n") + 1)
    fields = schema.check(parsed, "memory")
    body = _trimmed(parts.body)
    body_line = _line_at(text, len(text) - len(parts.body.lstrip()))

    if re.match(r"---[ \t]*\n\s*[\w-]+:(?s:.*?)\n---[ \t]*(\n|$)", body):
        raise MemtoolError("a second header follows the first", "merge the two", path, body_line)
    if not body and "title" not in fields:
        raise MemtoolError("the memory is empty", "write it below the header", path, body_line)
    if "\0" in body:
        raise MemtoolError("the text holds NUL bytes", "save it as UTF-8 text", path, body_line)
    if fields.get("session_only") and "session" not in fields:
        line = parsed.line_of(("session_only",))
        raise MemtoolError("`session_only` needs a session", "name it with `session`", path, line)

    if not fields.get("title"):
        fields["title"] = title_of(body)
    project_line = parsed.line_of(("project",)) if "project" in fields else 1
    may_hold_secret = not fields.get("allow_secret") and any(secrets.find(text))
    return _Content(fields, body, project_line, may_hold_secret)


def _refuse_git_leftovers(path: str, text: str) -> None:
    """Raise if git has left an LFS pointer or conflict markers in the file."""
    if text.startswith("version https://git-lfs."):
        raise MemtoolError("this is a Git LFS pointer, and not the memory's text", LFS_FIX, path, 1)
    conflict = re.search(r"(?m)^<{7} ", text)
    if conflict and re.search(r"(?m)^>{7} ", text):
        fix = "keep one side and delete the marker lines (indent them if they are an example)"
        raise MemtoolError("unresolved merge conflict", fix, path, _line_at(text, conflict.start()))


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _memory_at(path: str, content: _Content, importance_default: str) -> Memory:
    """Complete a file's content with what depends on its path: the project, and a missing id."""
    fields = dict(content.fields)
    fields["project"] = _project_at(path, content)
    if not fields.get("id"):
        fields["id"] = derived_id(fields["project"], layout.name_of(path))
    fields.setdefault("updated", fields["created"])
    fields.setdefault("importance", importance_default)
    return Memory(**fields, path=path, text=content.body)


def _project_at(path: str, content: _Content) -> str | None:
    stated = content.fields.get("project")
    if path.startswith(f"{layout.INBOX}/"):  # all projects' candidates share one folder
        return None if stated is None else layout.project_slug(stated)

    project = layout.project_of(path)
    folder = project or "global"
    if stated is not None and layout.slug(stated) != layout.slug(folder):
        cause = f"`project` is {stated}, but the file is in the folder of {folder}"
        fix = "move the file, or correct or remove the line"
        raise MemtoolError(cause, fix, path, content.project_line)
    return project


def derived_id(project: str | None, name: str) -> str:
    """Return the id of a file that states none. Every store derives the same id from one name."""
    return str(uuid.uuid5(_ID_NAMESPACE, f"{layout.scope_folder(project)}/{name}"))


def title_of(body: str) -> str:
    """Return the first heading outside code blocks, or else the first sentence."""
    prose = fences.strip_blocks(body).strip()
    if not prose:  # the text is all code
        prose = body.strip("`~ \n")
    heading = re.search(r"(?m)^#{1,6}[^\S\n]+(\S.*)", prose)
    if heading:
        title = re.sub(r" #+$", "", heading[1].rstrip())  # a heading may end with #s too
    else:
        first_line = prose[: 4 * MAX_TITLE].split("\n")[0]
        first_line = " ".join(first_line.split())
        sentence, _ = first_sentence(first_line)
        title = sentence or first_line
    return shorten(title, MAX_TITLE)


def compose(text: str, fields: Mapping[str, Any]) -> bytes:
    """Return a new file. Its header has the fields that are not empty, in the schema's order."""
    header = {}
    for name in [*field_rules.rules(), *fields]:
        if fields.get(name):
            header[name] = fields[name]
    return f"---\n{yamltext.dump(header)}---\n{_clean(text)}\n".encode(errors="replace")


def compose_for_team(memory: Memory, team_ids: Collection[str] = ()) -> bytes:
    """Return a new file with the memory's text and only the fields that may go to a team.

    Unknown keys and comments stay behind. So do links, except those to the ids in `team_ids`.
    """
    fields = field_rules.shareable(memory._asdict(), team_ids)
    if memory.title == title_of(memory.text):
        del fields["title"]  # a title that is not written down follows later edits of the text
    return compose(memory.text, fields)


def amend(path: str, data: bytes, changes: Mapping[str, Any], text: str | None = None) -> bytes:
    """Return the file with these fields set (None removes one) and, if given, a new body.

    Every other line stays as it is, as do a BOM and CRLF line ends.
    """
    parts = split(files.decode(data, path), path)
    header = parts.header
    for key, value in changes.items():
        header = yamltext.assign(header, (key,), value, path)
    body = parts.body if text is None else f"\n{_clean(text)}\n"
    return encode_like(data, "".join(parts._replace(header=header, body=body)))


def encode_like(original: bytes, text: str) -> bytes:
    """Encode `text` with the BOM and the line ends that `original` has."""
    if b"\r\n" in original:
        text = text.replace("\n", "\r\n")
    encoding = "utf-8-sig" if original.startswith(b"\xef\xbb\xbf") else "utf-8"
    return text.encode(encoding, errors="replace")


def _clean(text: str) -> str:
    """Return a caller's text as a file's body: with no BOM, and with LF line ends."""
    text = text.removeprefix("\ufeff")
    return _trimmed(re.sub(r"\r\n?", "\n", text))


def _trimmed(text: str) -> str:
    """Remove the blank lines around a text, but not the indentation of its first line."""
    return re.sub(r"\A\s*\n", "", text).rstrip()
