import pytest
from support import cli, git, memory_file, state_of, write

from memtool.store import secrets

TAIL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"  # made up, and joined here so that scanners pass it


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("令牌是{}请保存", "ghp_" + TAIL),
        ("use {}", "sk-ant-api03-" + TAIL),
        ("use {}", "sk-" + TAIL),
        ("id {}", "AKIA" + "Q7R8S9T0U1V2W3X4"),
        ("{}", "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nb3BlbnNzaA"),
        ("数据库密码：{}", "Xk29fjs0"),
        ("测试库的密码是 {}，别外传", "abc123456"),
        ("The password is {}.", "hunter22"),
        ("the password for the staging db is {}", "Tr0ub4dor&3"),
        ("DB_PASSWORD={}", "swordfish"),
        ('{{"password": "{}"}}', "swordfish"),
        ("postgres://app:{}@db.internal/app", "s3cretpw"),
        ("api_key = {}", TAIL),
        ("Authorization: Bearer {}", TAIL),
        ("card {}", "4111 1111 1111 1111"),
        ("卡号{}", "4111111111111111"),
    ],
    ids=range(16),
)
def test_secrets_are_found(template, secret):
    masked = secrets.mask(template.format(secret))
    assert secrets.MASK in masked
    assert secret[-6:] not in masked


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "We use risk-based-authentication-for-all-logins and task-runner-configuration-files",
        "The password is hashed with argon2id.",
        "The password is stored in 1Password.",
        "password: ${DB_PASSWORD}",
        "password = os.environ['DB_PASSWORD']",
        "Password: minimum 12 characters",
        "密码是用 bcrypt 加盐存的，密码：至少八位",
        "密码 SHA-256 之后再存",
        "postgres://user:password@localhost/db and https://example.com:8080/a@b",
        "token: refresh after 3600 seconds",
        "Order 4111111111111112, trace 1700000000000000, id 3f9a1c2e-4111-1111-1111-111111111111",
        "def login(user: str, password: str) -> None",
        "pwd: /home/app",
    ],
)
def test_harmless_text_passes(text):
    assert secrets.mask(text) == text


@pytest.mark.parametrize("flag", ["", "--title", "--source", "--tags"])
def test_a_secret_is_refused_unwritten_and_unechoed(store, flag):
    token = "ghp_" + TAIL
    before = state_of(store.root), git(store.root, "count-objects")
    done = cli("add", *(["Text", flag] if flag else []), token, status=1)
    assert "access token" in done.stderr
    assert TAIL.lower() not in (done.stdout + done.stderr).lower()
    assert (state_of(store.root), git(store.root, "count-objects")) == before


def test_a_hand_written_secret_is_refused_at_commit(store):
    write(store.root, "memories/global/active/db.md", memory_file("密码：Xk29fjs0"))
    git(store.root, "add", "-A")
    said = git(store.root, "commit", "-m", "Add", status=1)
    assert "db.md:5:" in said
    assert "Xk29fjs0" not in said


def test_the_override_lasts(store):
    memory = store.add("Pay with the test card 4242 4242 4242 4242", allow_secret=True)
    assert store.validate() == []
    assert "4242" not in memory.path + git(store.root, "log", "-1")
    assert store.supersede(memory.id, "Use the sandbox wallet").supersedes == [memory.id]
