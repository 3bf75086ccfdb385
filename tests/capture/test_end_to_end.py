"""The real Claude Code, from `setup` to a memory that arrives when it is needed."""

import shlex

import pytest
from support import cli, cli_json, make_repo
from support.real_clients import RealClients, tool
from support.stand_in import answer, conclusion

COMPLAINT = "why did you tag that by hand? the release script signs the tags"
RULE = "Make release tags with scripts/release, never by hand."
REASON = "Only the script signs them."
# The capture that the hook starts needs the mock too, so the mock is kept up until it has finished.
UNTIL_CAPTURED = """for n in $(seq 300); do
  memtool status --json | grep -q '"last_success": "' && exit; sleep 0.2
done; exit 1"""


@pytest.mark.slow
def test_a_correction_in_one_conversation_arrives_at_the_command_in_the_next(store, home):
    clients, project = RealClients(home), make_repo(home / "shop")
    cli("setup", "claude", "--yes", "--capture-model", "claude", env=clients.env, cwd=project)
    labels = {"title": "Tag with the script", "commands": ["git tag"], "reason": REASON}
    learned = answer(conclusion(RULE, "why did you tag that by hand", type="preference", **labels))
    first = clients.run(
        ["sh", "-c", f"claude -p {shlex.quote(COMPLAINT)} && {UNTIL_CAPTURED}"],
        cwd=project,
        replies=["Sorry, I will use the script.", tool("StructuredOutput", **learned)],
    )
    assert first.status == 0, first.stderr
    [candidate] = cli_json("review")
    assert (candidate["type"], candidate["project"]) == ("preference", "shop")
    store.config("capture.model", "none")

    def go_on():
        replies = [tool("Bash", command="cd . && git tag v2")]
        return clients.ask(
            "claude", "ok, go ahead", "--allowedTools=Bash", cwd=project, replies=replies
        )

    assert RULE not in go_on().sent
    cli("review", "--accept", candidate["id"])
    second = go_on()
    before_the_command = second._replace(requests=second.requests[:1]).sent
    assert REASON not in before_the_command
    assert RULE in second.sent
    assert REASON in second.sent
