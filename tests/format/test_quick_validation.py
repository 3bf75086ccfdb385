"""Valid files are read without loading jsonschema, which still decides on all the others."""

import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from memtool.format import schema

VALUES = ["fact", "high", "", "x" * 300, "x" * 301, True, 0, 1.5, None, {}, {"a": "b"}]
VALUES += [[], ["a"], ["x" * 301], [["a"]], [True], ["a"] * 100, ["a"] * 101]


@pytest.mark.parametrize("field", schema.definition("memory")["properties"])
def test_the_quick_check_agrees_with_jsonschema(field):
    definition = schema.definition("memory")
    validator = Draft202012Validator(definition)
    for value in VALUES:
        for header in ({field: value}, {"status": "active", "created": "2026-03-02", field: value}):
            assert schema._is_plainly_valid(header, definition) == validator.is_valid(header)


def test_an_unfamiliar_keyword_is_left_to_jsonschema():
    assert not schema._is_plainly_valid("a", {"type": "string", "minLength": 2})


def test_a_valid_memory_is_read_without_jsonschema():
    program = """
import sys
from memtool.format import document
file = b"---\\nstatus: active\\ncreated: 2026-03-02\\ncues: [when]\\n---\\nText."
document.parse("memories/global/active/a.md", file)
assert "jsonschema" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
