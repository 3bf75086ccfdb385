"""A memory as every layer sees it.

The fields here follow schema/memory.schema.json, and tests/format/test_fields.py checks that.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

from memtool.format import layout

PERSONAL = "personal"
CONCLUSION_TYPES = ("decision", "fact", "preference")
TYPES = (*CONCLUSION_TYPES, "summary")
IMPORTANCES = ("high", "normal", "low")
STATUSES = ("active", "candidate", "superseded", "archived")
RETIRED = ("superseded", "archived")


class Fields(TypedDict, total=False):
    """The fields that a caller may give a new memory. `project="global"` means no project."""

    title: str | None
    type: str | None
    status: str | None
    importance: str | None
    project: str | None
    tags: str | Sequence[str] | None
    cues: str | Sequence[str] | None
    pinned: bool | None
    created: str | None
    updated: str | None
    expires: str | None
    session: str | None
    source: str | None
    session_only: bool | None
    paths: str | Sequence[str] | None
    commands: str | Sequence[str] | None
    forbid: str | Sequence[str] | None
    guard: bool | None
    verified_at: str | None
    allow_secret: bool | None


class Memory(NamedTuple):
    """One conclusion. `text` is the file's body; `path` is relative to its store."""

    id: str
    path: str
    title: str
    text: str
    status: str
    created: str
    updated: str
    type: str = "fact"
    importance: str = "normal"
    project: str | None = None
    tags: Sequence[str] = ()
    cues: Sequence[str] = ()
    pinned: bool = False
    expires: str | None = None
    user: str | None = None
    session: str | None = None
    source: str | None = None
    session_only: bool = False
    paths: Sequence[str] = ()
    commands: Sequence[str] = ()
    forbid: Sequence[str] = ()
    guard: bool = False
    verified_at: str | None = None
    supersedes: Sequence[str] = ()
    superseded_by: Sequence[str] = ()
    reason: str | None = None
    copy_of: str | None = None
    conflicts_with: Sequence[str] = ()
    allow_secret: bool = False
    store: str = PERSONAL
    author: str | None = None  # who added it to a team store; it comes from git, not the file

    @property
    def name(self) -> str:
        return layout.name_of(self.path)

    @property
    def short_id(self) -> str:
        return self.id[:8]

    @property
    def is_private(self) -> bool:
        """Whether it is marked as one user's or one conversation's."""
        return bool(self.user) or self.session_only

    @property
    def folder(self) -> str:
        """The name of the folder that holds the file: `active`, `archived` or `inbox`."""
        return self.path.split("/")[-2]

    @property
    def active(self) -> bool:
        """Whether it is in `active/` with status active. It is live if it has also not expired."""
        return self.status == "active" and self.folder == "active"

    @property
    def in_archive(self) -> bool:
        return self.folder == "archived"

    @property
    def misfiled(self) -> bool:
        """Whether its folder and its status disagree."""
        belongs_in_archive = self.status in RETIRED
        return self.in_archive != belongs_in_archive

    @property
    def full_text(self) -> str:
        """The text, with the title before it unless the text contains the title."""
        if self.title.rstrip("…") in " ".join(self.text.split()):
            return self.text
        return f"{self.title}\n{self.text}".strip()

    @property
    def place(self) -> str:
        """Its project or `global`, after the store's name if that is a team store."""
        project = self.project or "global"
        if self.store == PERSONAL:
            return project
        return f"{self.store}:{project}"

    def visible_to(self, user: str | None, session: str | None) -> bool:
        """Return whether this user may see the memory in this conversation."""
        if self.user and self.user.casefold() != (user or "").casefold():
            return False
        return not self.session_only or self.session == session

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"id": self.id, "name": self.name}
        for name, value in self._asdict().items():
            fields[name] = list(value) if isinstance(value, tuple) else value
        if not self.author:
            del fields["author"]
        return fields
