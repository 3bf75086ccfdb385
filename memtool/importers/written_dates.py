"""The date of a source, from its words or from git."""

import re
from contextlib import suppress

from memtool import dates
from memtool.git.repo import PATTERNS, Repo, nul_split

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_IN_DIGITS = re.compile(
    r"(?<![\d-])(\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|(?:19|20)\d\d[01]\d[0-3]\d)(?!\d)"
)
_IN_WORDS = re.compile(
    rf"(?i)\b(?:(\d\d?)(?:st|nd|rd|th)?(?: of)?[ .-]+)?({_MONTH})[ .,-]+"
    r"(?:(\d\d?)(?:st|nd|rd|th)?[ ,]+)?(\d{4})\b"
)
_MONTH_IN_DIGITS = re.compile(r"^(\d{4}) ?[-/年] ?(\d\d?)(?![\d/-])")


def first_in(text: str) -> str:
    """The date in a phrase such as `Monday, March 3rd, 2021`. A month stands for its first day.

    Raises ValueError with the cause if there is none, or if it is ambiguous.
    """
    with suppress(ValueError):
        return dates.normalise(text)
    spellings = [(found.start(), found[1]) for found in _IN_DIGITS.finditer(text)]
    for found in _IN_WORDS.finditer(text):
        spellings.append((found.start(), f"{found[1] or found[3] or 1} {found[2][:3]} {found[4]}"))
    spellings += [(len(text), f"{y}-{m}-1") for y, m in _MONTH_IN_DIGITS.findall(text)]
    return dates.normalise(min(spellings)[1] if spellings else text)


def first_commits(repo: Repo) -> dict[str, str]:
    """When each document in a repository was first committed, following renames."""
    options = ("--reverse", "--topo-order", "-M", "--diff-filter=AR", "--name-status", "-z")
    documents = ("--", "*.md", "*.markdown", "*.rst")
    log = repo.query(
        "log",
        *options,
        "--no-show-signature",
        "--format=%aI",
        *documents,
        check=False,
        env=PATTERNS,
    )
    first: dict[str, str] = {}
    fields, date = iter(nul_split(log)), ""
    for field in (field.strip() for field in fields):
        if field == "A":
            first.setdefault(next(fields), date)
        elif field.startswith("R"):
            old, new = next(fields), next(fields)
            first[new] = first.get(old, date)
        else:
            date = field
    return first
