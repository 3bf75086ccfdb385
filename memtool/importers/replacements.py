"""Which note replaced which."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from memtool.format import layout, refs
from memtool.importers.source import Note, SourceFile

_LINK = re.compile(rf"{refs.WIKILINK}|\[([^\[\]]*)\]\(<?([^()#>]*)[^()]*\)")
_NUMBER = r"(?:(?:adr|rfc|pep|decision|record|no\.)s?[ _-]?)?#?(\d{1,5})(?!\d|[-/.年]\d)"
_NOBODY = re.compile(
    r"(?i)\W*((n/?a|none|nothing|nil|tbd|not?|false)\b.*|无|暂无)?\W*|.*[{<].*|.*xxx.*"
)


def number_of(name: str) -> str | None:
    """A record's number, from its file's name. Those in headings are often wrong."""
    found = re.match(rf"(?i)(?:[a-z]{{2,4}}[-_])?{_NUMBER}", name)
    return str(int(found[1])) if found else None


def number_only(link_text: re.Match[str]) -> str:
    """A link's text without its title, whose words could be taken for the sentence's own."""
    return f"[{number_of(link_text[0][1:]) or ''}]"


def named(text: str) -> list[str]:
    """What a phrase refers to: files, titles or record numbers. `N/A` is nothing."""
    names = []
    for title, words, target in _LINK.findall(text):
        names.append(title or unquote(target).rstrip("/") or words)
    rest = _LINK.sub("", text)
    if not names and _NOBODY.fullmatch(rest[:200]):
        return []
    listed = re.match(rf"(?i)(?:(?:[\s,，、&\[\]和与]|and\b)*{_NUMBER}(?:[-_][\w.-]+)?)+", rest)
    for mention in [listed[0] if listed else "", *re.findall(r"(?i)adr[ _#-]*\d+", rest)]:
        names += [str(int(n)) for n in re.findall(r"(\d+)(?:[-_][^\W\d][\w.-]*)?", mention)]
    return list(dict.fromkeys(names)) or [part.strip() for part in rest.split(",")]


def resolve(notes: list[Note]) -> list[tuple[Note, Note]]:
    """Mark the replaced notes as such, and give each with its successor."""
    if not any(note.replaces or note.replaced_by for note in notes):
        return []
    by_source: dict[SourceFile, list[Note]] = defaultdict(list)
    for note in notes:
        by_source[note.source].append(note)
    by_name: dict[tuple[Path | None, str], list[SourceFile]] = defaultdict(list)
    for source, own in by_source.items():
        stem = source.file.stem
        number = number_of(stem) if own[0].fields.get("type") == "decision" else None
        for name in {stem, source.title, source.header.text("permalink"), number or ""}:
            for folder in (source.file.parent, None):
                by_name[folder, _key(name)].append(source)

    def find(note: Note, names: list[str]) -> Iterator[SourceFile]:
        for name in names:
            key, here = _key(name), note.source.file.parent
            linked = (here / name).parent.resolve() if "/" in name and "\0" not in name else here
            # A number means this folder's record; a title may be anywhere.
            tries = [(linked, key), (here if key.isdigit() else None, key)]
            tries += [(linked, number_of(key) or "")]
            found = (set(by_name.get(place, ())) - {note.source} for place in tries if place[1])
            if match := next((sources for sources in found if len(sources) == 1), None):
                yield from match
            else:
                reason = f"`{name[:60]}` is not linked: it names no one file in this import"
                note.source.report.warn(note.source.label, reason)

    pairs: dict[tuple[SourceFile, SourceFile | None], None] = {}
    for note in notes:
        if note.status in ("active", "superseded"):  # a proposal has not replaced anything yet
            pairs |= dict.fromkeys((old, note.source) for old in find(note, note.replaces))
        if note.replaced_by:
            successors = [None, *find(note, note.replaced_by)]
            pairs |= dict.fromkeys((note.source, new) for new in successors)
    for old, _ in pairs:
        for note in by_source[old]:
            note.fields["status"] = "superseded"
    return [(note, by_source[new][0]) for old, new in pairs if new for note in by_source[old]]


def _key(name: str) -> str:
    last = re.sub(r"\.(md|rst)$", "", name.rpartition("/")[2])
    return layout.slug(last)
