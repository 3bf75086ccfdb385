"""Work out which of the imported files replaced which, from the names that they give."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from memtool.format import layout, refs
from memtool.importers.entry import Entry
from memtool.importers.source import SourceFile

# `[[title]]` or `[words](target#anchor)`. The groups are the title, the words and the target.
_LINK = re.compile(rf"{refs.WIKILINK}|\[([^\[\]]*)\]\(<?([^()#>]*)[^()]*\)")
_NUMBER = r"""
    (?: (?:adr|rfc|pep|decision|record|no\.) s? [ _-]? )?
    \#? (?P<number> \d{1,5} )
    (?! \d | [-/.年]\d )   # not the start of a date
"""
# A file's name may have a project's own prefix, as in `kep-0012`.
_NUMBERED_NAME = re.compile(rf"(?:[a-z]{{2,4}}[-_])? {_NUMBER}", re.VERBOSE | re.IGNORECASE)
_LIST_OF_NUMBERS = re.compile(
    rf"""
    (?: (?: [\s,，、&\[\]和与] | and\b )*   # what separates them
        {_NUMBER}
        (?: [-_] [\w.-]+ )?                # the rest of a file's name
    )+
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ADR_NUMBER = re.compile(r"adr[ _#-]*\d+", re.IGNORECASE)
# A number, with the rest of its file's name, so that the 2 in `0007-use-http2` is passed over.
_NUMBER_IN_LIST = re.compile(r"(\d+)(?:[-_][^\W\d][\w.-]*)?")
_NO_RECORD = re.compile(
    r"""
      \W* ( (n/?a|none|nothing|nil|tbd|not?|false) \b .* | 无 | 暂无 )? \W*
    | .* [{<] .* | .* xxx .*   # a template's blank
    """,
    re.VERBOSE | re.IGNORECASE,
)
_EXTENSION = re.compile(r"\.(md|rst)$")


class Replacement(NamedTuple):
    old: Entry
    new: Entry


def record_number(name: str) -> str | None:
    """Return the number that a file's name starts with. Those in headings are often wrong."""
    match = _NUMBERED_NAME.match(name)
    if not match:
        return None
    return str(int(match["number"]))


def names_in(text: str) -> list[str]:
    """Return the files, titles or record numbers that a phrase names. `N/A` names none."""
    names = []
    for title, words, target in _LINK.findall(text):
        names.append(title or unquote(target).rstrip("/") or words)
    rest = _LINK.sub("", text)
    if not names and _NO_RECORD.fullmatch(rest[:200]):
        return []

    # A bare number counts only in a list at the start. "ADR 7" counts anywhere.
    mentions = _ADR_NUMBER.findall(rest)
    opening_list = _LIST_OF_NUMBERS.match(rest)
    if opening_list:
        mentions.insert(0, opening_list[0])
    for mention in mentions:
        for digits in _NUMBER_IN_LIST.findall(mention):
            names.append(str(int(digits)))

    if names:
        return list(dict.fromkeys(names))
    return [title.strip() for title in rest.split(",")]


def mark_superseded(entries: list[Entry]) -> list[Replacement]:
    """Set the status of every entry that was replaced, and return those whose successor is here."""
    if not any(entry.replaces or entry.replaced_by for entry in entries):
        return []
    by_source: dict[SourceFile, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_source[entry.source].append(entry)

    replacements = []
    for old_source, new_source in _replaced_files(entries, _FilesByName(by_source)):
        for old in by_source[old_source]:
            old.fields["status"] = "superseded"
            if new_source:
                replacements.append(Replacement(old, by_source[new_source][0]))
    return replacements


class _FilesByName:
    """Finds the imported files by their names, titles, permalinks and numbers."""

    def __init__(self, by_source: dict[SourceFile, list[Entry]]) -> None:
        # Each file is listed under its folder, and under None for a search of every folder.
        self._files: dict[tuple[Path | None, str], set[SourceFile]] = defaultdict(set)
        for source, entries in by_source.items():
            names = [source.file.stem, source.title, source.header.text("permalink")]
            number = record_number(source.file.stem)
            if number and entries[0].fields.get("type") == "decision":
                names.append(number)
            for name in names:
                self._files[source.file.parent, _slug(name)].add(source)
                self._files[None, _slug(name)].add(source)

    def find_or_warn(self, names: list[str], named_in: SourceFile) -> list[SourceFile]:
        """Return the file for each name. A name that fits no file, or several, gets a warning."""
        found = []
        for name in names:
            source = self._find(name, named_in)
            if source:
                found.append(source)
            else:
                named_in.warn(f"`{name[:60]}` is not linked: it names no one file in this import")
        return found

    def _find(self, name: str, named_in: SourceFile) -> SourceFile | None:
        slug = _slug(name)
        own_folder = named_in.file.parent
        linked_folder = own_folder
        if "/" in name and "\0" not in name:
            linked_folder = (own_folder / name).parent.resolve()

        attempts: list[tuple[Path | None, str | None]] = [(linked_folder, slug)]
        if slug.isdigit():  # a number means this folder's record, but a title may be anywhere
            attempts.append((own_folder, slug))
        else:
            attempts.append((None, slug))
        # The record may have been renamed since the link was written.
        attempts.append((linked_folder, record_number(slug)))

        for folder, key in attempts:
            if key:
                matches = self._files[folder, key] - {named_in}
                if len(matches) == 1:
                    return matches.pop()
        return None


def _replaced_files(
    entries: list[Entry], files: _FilesByName
) -> list[tuple[SourceFile, SourceFile | None]]:
    """Return each replaced file with its successor, once. None stands for an unknown successor."""
    pairs: list[tuple[SourceFile, SourceFile | None]] = []
    for entry in entries:
        if entry.status in ("active", "superseded"):  # a proposal has not replaced anything yet
            for old in files.find_or_warn(entry.replaces, entry.source):
                pairs.append((old, entry.source))
        if entry.replaced_by:
            pairs.append((entry.source, None))
            for new in files.find_or_warn(entry.replaced_by, entry.source):
                pairs.append((entry.source, new))
    return list(dict.fromkeys(pairs))


def _slug(name: str) -> str:
    """Return a title, or a path's last part, in the form in which names are compared."""
    last_part = name.rpartition("/")[2]
    return layout.slug(_EXTENSION.sub("", last_part))
