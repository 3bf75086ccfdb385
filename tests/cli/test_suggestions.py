"""Every `memtool …` command in a message or in the docs must be one that memtool accepts."""

import ast
import re
import shlex

import click
import pytest
from support import CHECKOUT, cli
from support.clones import bare

from memtool import MemtoolError, state
from memtool.cli.app import app
from memtool.store import settings_file

FILLED = "VALUE"  # stands for what a message fills in
NAMES = "|".join(app.list_commands(click.Context(app)))


def strings(file):
    def spelled(node):
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if type(p) is ast.Constant else FILLED for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value.replace("{}", FILLED)
        else:
            yield from (text for child in ast.iter_child_nodes(node) for text in spelled(child))

    return spelled(ast.parse(file.read_text(encoding="utf-8")))


def suggestions():
    quoted = r"`(?:\w+=\S+ )*memtool ([^`]+)`"
    for file in (CHECKOUT / "memtool").rglob("*.py"):
        for text in strings(file):
            bare_ones = re.findall(
                rf"(?m)(?:^ *|: |\(|，或 )memtool ((?:{NAMES})\b[^`()）\n]*)", text
            )
            yield from ((file.name, line) for line in [*re.findall(quoted, text), *bare_ones])
    pages = [*CHECKOUT.glob("README*.md"), *CHECKOUT.glob("docs/**/*.md")]
    pages += CHECKOUT.glob("template-repo/*.md")
    for page in [*pages, *CHECKOUT.glob("examples/**/*.md")]:
        text = page.read_text(encoding="utf-8").replace("\\\n", " ")
        blocks = "".join(re.findall(r"(?ms)^ *```(?:sh|bash|console)\n(.*?)^ *```", text))
        typed = re.findall(r"(?m)(?:^ *|^\$ |\| |&& )(?:\w+=\S+ )*memtool (.+)", blocks)
        yield from ((page.name, line) for line in [*re.findall(quoted, text), *typed])


def is_placeholder(word):
    return FILLED in word or bool(re.fullmatch(r"[A-Z_]*…?|\$.*", word))


def parse(line):
    """Raise what the command line would. A command's name alone may lack its arguments."""
    words = shlex.split(re.sub(r"[\[\]]", "", line), comments=True)
    words = words[: next((n for n, w in enumerate(words) if re.match(r"[|<>&;]|2>", w)), None)]
    command = app
    while True:
        ctx = click.Context(command, **command.context_settings)
        # A message may add an option of its own choosing to the end of the last word.
        words = [re.sub(rf"(?<=[a-z]){FILLED}$", "", word) for word in words]
        flags = [name for p in command.params for name in (*p.opts, *p.secondary_opts)]
        for number, word in enumerate(words):
            if word.startswith("-") and FILLED in word:
                words[number] = next(
                    (f for f in flags if f.startswith(word.split(FILLED)[0])), word
                )
        if not words or {"--help", "--version"} & {*words}:
            return
        if len(words) == 1 and words[0] in flags:  # it only names an option
            return
        values, rest, _ = command.make_parser(ctx).parse_args([*words])
        if not isinstance(command, click.Group):
            break
        if not rest or is_placeholder(rest[0]):
            return
        _, command, words = command.resolve_command(ctx, rest)
    if rest and not (ctx.allow_extra_args or all(map(is_placeholder, rest))):
        raise click.UsageError(f"too many arguments: {rest}")
    for param in command.params:
        value = values.get(param.name)
        given = [
            v for v in (value if isinstance(value, list | tuple) else [value]) if type(v) is str
        ]
        if isinstance(param.type, click.Choice):
            [param.type.convert(v, param, ctx) for v in given if not is_placeholder(v)]
        is_whole = any(
            isinstance(p, click.Argument) and values.get(p.name) in words for p in command.params
        )
        if param.required and is_whole and not given and "…" not in line:
            raise click.MissingParameter(param=param)
    if command.name == "config":
        setting = [w for w in values["words"] if w not in ("get", "set", "unset", "list")]
        if setting and not is_placeholder(setting[0]):
            settings_file.definition(setting[0])
            if setting[1:] and not is_placeholder(setting[1]):
                settings_file.assign("config.local.yaml", b"", *setting)


def test_every_suggested_command_is_accepted():
    found, refused = sorted(set(suggestions())), []
    for place, line in found:
        try:
            parse(line)
        except (click.UsageError, MemtoolError, ValueError) as error:
            refused.append(f"{place}: memtool {line}: {error}")
    assert "\n".join(refused) == ""
    assert len(found) > 200


@pytest.mark.parametrize(
    "line",
    [
        "remember TEXT",
        "sync --keeps REF",
        "project of",
        "store add team URL extra",
        "list --type idea",
        "config sync.automatic off",
        "config sync.auto always",
        "show one two",
    ],
)
def test_a_wrong_command_would_be_noticed(line):
    with pytest.raises((click.UsageError, MemtoolError)):
        parse(line)


@pytest.mark.parametrize("command", ["sync", "doctor --fix"])
def test_an_interrupted_forget_is_finished_in_a_store_without_a_remote(store, home, command):
    store.store_add("team", bare(home / "team.git"))
    state.ERASING.of(store.repo).write_text("[[], []]")
    assert any("was interrupted" in found.detail for found in store.doctor())
    cli(*command.split())
    assert not any("was interrupted" in found.detail for found in store.doctor())
