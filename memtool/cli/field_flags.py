"""The flags that set a memory's fields. Each comes from the field's `x-flag` in the schema."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from memtool.cli.options import Function, stack
from memtool.format import field_rules
from memtool.format.field_rules import Rule


def field_options(command: Function) -> Function:
    """Give a command every field's flag, and --global."""
    options = []
    for rule in field_rules.rules().values():
        if rule.flag is not None:
            options.append(_option(rule, rule.flag))
    options.append(click.option("--global", "is_global", is_flag=True, help="For every project."))
    return stack(*options)(command)


def _option(rule: Rule, flag: Mapping[str, str]) -> Callable[[Function], Function]:
    name = rule.name.replace("_", "-")
    if rule.type == "boolean":  # None tells "not given" from "off"
        return click.option(f"--{name}/--no-{name}", default=None, help=flag.get("help"))

    spellings = [f"--{name}"]
    if "alias" in flag:
        spellings.append(f"--{flag['alias']}")
    choices = click.Choice(rule.choices, case_sensitive=False) if rule.choices else None
    return click.option(
        *spellings,
        type=choices,
        multiple=rule.type == "array",
        metavar=flag.get("metavar"),
        help=flag.get("help"),
    )


def given_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given, as keyword arguments for `Store`."""
    fields = {name: value for name, value in options.items() if value not in (None, ())}
    if fields.pop("is_global"):
        fields["project"] = "global"
    for rule in field_rules.rules().values():
        if rule.type == "array" and rule.name in fields:
            # Each use of a flag is one text, which may hold several items.
            items = []
            for text in fields[rule.name]:
                items += field_rules.split_list(rule.name, text)
            fields[rule.name] = items
    return fields
