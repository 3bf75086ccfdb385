import pytest
from support import cli, commit_files, git, memory_file, state_of, write

from memtool import MemtoolError, secrets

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
        ("**Password:** {}", "Xk29fjs0"),
        ("**密码**：{}", "Xk29fjs0"),
        ("root 的密码已重置为{}", "Xk29fjs0"),
        ("The admin password was changed to {}", "Xk29fjs0"),
        ("my password is {}", "$uperS3cret!"),
        ("DB_PASS={}", "Xk29fjs0"),
        ("<password>{}</password>", "Xk29fjs0"),
        ("mysql -u root -p{} shop", "Xk29fjs0"),
        ("curl -u admin:{} https://example.com", "Xk29fjs0"),
        ("CREATE USER app IDENTIFIED BY '{}';", "Xk29fjs0"),
        ("AWS_SECRET_ACCESS_KEY={}", "/" + TAIL),
        ("the API key for staging is {}", TAIL),
        ("authorization: token {}", TAIL),
        ("https://{}@example.com/a/b", TAIL),
        ("https://discord.com/api/webhooks/1234/{}", TAIL),
        ("use {}", "gsk_" + TAIL),
        ("export DB_PASSWORD='{}'", "%9fKq2!xLm"),
        *(("password: {}", f"{mark}Zx81kqPw") for mark in "*(~[{<"),
        ("password: **{}**", "Zx81kqPw"),
        ("password: {}", "blue-horse-battery-staple"),
        ("password: {} for staging", "!Submarine"),
        ("password: {}", "!secret2024"),
        *((f"Signing{gap}Key: {{}}", TAIL) for gap in ("", " ", "_", "-")),
        ("Login: admin / {}", "Tr0ub4dor&3"),
        ("docker login -u bob -p {}", "Zx81kqPw99"),
        ("docker login \\\n  -u bob \\\n  -p {}", "swordfish"),
        ("echo {} | docker login -u bob --password-stdin", "Zx81kqPw99"),
        ("redis-cli -a {} -h cache", "Xk29fmQp7z"),
        ("sqlcmd -S db -U sa -P '{}'", "Xk29fmQp7z"),
        ("ldapsearch -x -D cn=admin -w {}", "Xk29fmQp7z"),
        ("keytool -list -storepass {}", "Xk29fmQp7z"),
        ("openssl pkcs12 -passin pass:{}", "Xk29fmQp7z"),
        ("htpasswd -bc users bob {}", "Xk29fmQp7z"),
        ("sqlplus scott/{}@orcl", "Xk29fmQp7z"),
        ("Test card {}", "2223003122003222"),
        ("Card {}", "3530 1113 3330 0000"),
        ("Diners {}", "30569309025904"),
        ("card id {}", "4111111111111111"),
        ("sshpass -p {} ssh deploy@bastion", "correcthorse"),
        ("sshpass -p '{}' scp a.tar prod:/srv", "tiger!lily"),
        ("SSHPASS={} sshpass -e ssh prod", "swordfish"),
        ("mysqldump -u backup -p{} orders > out.sql", "swordfish"),
        ("curl -u admin:{} https://example.com", "swordfish"),
        ("any-tool setup --admin-password {} --org acme", "swordfish"),
        ("vault login --token {}", TAIL),
        ("the db password is {}", "correcthorse"),
        ("The sudo password on the build box is {}, until May", "swordfish"),
        ('the wifi password is "{}"', "monkey"),
        ('the passphrase is "{}"', "blue horse battery staple"),
        ("CREATE ROLE app WITH PASSWORD '{}';", "dragon"),
        ("pw {}", "correcthorse"),
        ("Grafana: user admin, pw {}", "hunter22"),
        ("user admin, pass {}", "swordfish"),
        ("DB_PW={}", "dragon"),
        ("The door's passcode is {}", "482915"),
    ],
    ids=range(79),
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
        "The password is URL-encoded, and password = hashedPassword",
        "密码为 Keycloak 管理",
        "secret: payments-db-credentials-v2, private key: keys/deploy_ed25519.pem",
        "api_key = settings.OPENAI_API_KEY_V2",
        "Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        "redis://user:pass@host",
        "mysql -p shop; docker run -p 8080:8080 -u 1000:1000 app",
        "Order id 4000000000000002 failed; 订单号：4000000000000002; orderId=4000000000000002",
        "Set secret: arn:aws:secretsmanager:us-east-1:123456789012:secret:db",
        "Read arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-Ab12Cd34Ef56",
        "password: %DB_PASS2%, password=%(pw)s, password: ********, password: (optional)",
        "password: *argon2id*, password: (min 12 chars), password: ~/.pgpass, password: <pass1>",
        "docker run --name mongo -p 27017:27017 mongo:7",
        "mongo tests run with pytest -p no:cacheprovider",
        "password: same-as-the-staging-one",
        "docker login -u bob -p $TOKEN; redis-cli -a $REDIS_PASSWORD; redis-cli -p 6379",
        "The docker login -p option leaks, so docker login && docker run -p 8080:8080",
        "The token is refreshed every 15 minutes, and passwordless=enabled for staff",
        "The password is stored in Vault. The password is required. The password is weak.",
        "The password is incorrect, the password is case-sensitive, and the password is plaintext",
        "The password is different for each tenant, and the password is whatever they choose",
        "Never use sshpass -p in scripts: sshpass -p exposes the password",
        'Use sshpass -p "$PASS" ssh host, or pass --password PASSWORD',
        "The --password option is deprecated, so use --password-stdin",
        "pw reset is broken; pw rotation; run pwd before deleting; BYPASS=enabled",
        "docker build --secret id=npmrc,src=$HOME/.npmrc2 .",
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


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("show", 1),
        ("add Text --type", 2),
        pytest.param("list --since", 1, marks=pytest.mark.slow),
        pytest.param("config language", 1, marks=pytest.mark.slow),
        pytest.param("config retrieval.top_k", 1, marks=pytest.mark.slow),
        ("config capture.api_key_env", 1),
    ],
)
def test_no_error_echoes_a_secret(store, command, status):
    before = state_of(store.root)
    done = cli(*command.split(), "AIza" + TAIL[:35], "--json", status=status)
    assert TAIL[:12].lower() not in done.stderr.lower()
    assert (done.stdout, state_of(store.root)) == ("", before)


@pytest.mark.parametrize("text", ["the db password is correcthorse", "password: *Zx81kqPw"])
def test_a_stored_text_that_only_newer_rules_refuse_still_opens(store, text):
    commit_files(store.root, {"memories/global/active/old.md": memory_file(text)})
    assert store.show("old").text == store.history("old")[0].memory.text == text
    assert "looks like" in store.validate()[0].cause
    with pytest.raises(MemtoolError, match="looks like"):
        store.add(f"Again: {text}")
    assert store.archive("old")[0].status == "archived"


@pytest.mark.parametrize(
    "value", ["!secret db_password", "!vault |", "!ENV ${DB}", "!Ref DbPassword", "!include pw.yml"]
)
def test_a_yaml_tag_that_fetches_a_password_is_none(value):
    assert secrets.mask(f"password: {value}") == f"password: {value}"
