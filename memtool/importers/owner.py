"""Work out which project the imported files belong to, when the user names none."""

import os
from pathlib import Path

from memtool.clients import rule_files
from memtool.clients.known import claude
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.importers.kinds import Kind
from memtool.importers.location import Location, user_folders
from memtool.importers.report import Report
from memtool.importers.survey import Survey


def project_context(ctx: Context, survey: Survey, report: Report) -> Context:
    """Return a context whose project is the files' own. Usually that is the working folder's."""
    if ctx.named_project:
        return ctx
    location = survey.location
    claude_slug = _claude_slug(survey)
    if not claude_slug and _is_in_user_folder(location.path):
        return ctx.using(named_project="global")  # a client applies these rules in every project

    here = ctx.checkout()
    if claude_slug:
        folder = _folder_of_claude_notes(claude_slug, here.root, location, report)
    else:
        folder = _repository_described(survey)
    if folder is None:
        return ctx
    # Someone in one repository who imports a single file or folder of another wants it here.
    is_whole_project = survey.is_project_root and location.path == location.root
    if here.is_repository and folder == location.root and not is_whole_project:
        return ctx
    return ctx.using(cwd=folder)


def _is_in_user_folder(path: Path) -> bool:
    home = Path.home().resolve()
    candidates = user_folders() + [home / name for name in rule_files.tool_folders()]
    return any(path.is_relative_to(folder) for folder in candidates)


def _repository_described(survey: Survey) -> Path | None:
    """Return the repository that the files are in, unless they are only notes that it stores."""
    only_notes = all(kind is Kind.NOTES for kind in survey.files.values())
    if only_notes or not survey.location.in_repository:
        return None
    return survey.location.root


def _claude_slug(survey: Survey) -> str | None:
    """Return SLUG if the files are from Claude Code's `projects/SLUG/memory`."""
    slugs = {claude.CLIENT.project_of_note(file) for file in survey.files}
    slugs.discard("")
    if len(slugs) > 1:
        fix = "import each PROJECT/memory folder by itself"
        raise MemtoolError(
            "it holds the memory of several projects", fix, str(survey.location.path)
        )
    if not slugs:
        return None
    return slugs.pop()


def _folder_of_claude_notes(
    slug: str, working_folder: Path, location: Location, report: Report
) -> Path | None:
    """Return the folder that Claude Code kept these notes for, or None if it is gone.

    A slug is the folder's path with a dash for all but A to Z and 0 to 9, so several may share it.
    """
    if claude.CLIENT.notes_folder(working_folder).parent.name == slug:
        return working_folder
    found = _folders_with_slug(Path(location.path.anchor), slug)
    if len(found) > 1:
        choices = " or of ".join(str(folder) for folder in found)
        fix = "run the import inside the right one, or pass --project"
        raise MemtoolError(f"it may be the memory of {choices}", fix, str(location.path))
    if not found:
        reason = "the folder that it was kept for is gone, so it goes to this one's project"
        report.warn(location.label(location.path), reason)
        return None
    return found[0]


def _folders_with_slug(folder: Path, slug: str) -> list[Path]:
    """Search from `folder` down, entering only those whose own slug is the start of this one."""
    own_slug = claude.CLIENT.project_folder(folder).name
    if own_slug == slug:
        return [folder]
    may_be_inside = slug.startswith(own_slug.removesuffix("-") + "-")
    if not may_be_inside or not os.access(folder, os.R_OK):
        return []
    found = []
    for child in sorted(folder.iterdir()):
        if os.path.isdir(child):
            found += _folders_with_slug(child, slug)
    return found
