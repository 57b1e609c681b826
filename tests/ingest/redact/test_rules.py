import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.redact import MASK, MESSAGE_LIMIT, TAIL_LIMIT, clean, clean_tail, redact

# Made up, and joined to their prefixes only at run time so that secret scanners leave this file alone.
RANDOM = "Zq8xT3vK9mW2pL7nR4sY6bD1fH5jC0gA3eU8"
HEX = "0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c"
KEY_LINES = [(RANDOM * 2)[:64], (RANDOM[::-1] * 2)[:64], "Qk9w=="]
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("dial postgres://app:{}@db:5432/x failed", "hunter2"),
        ("dial postgres://app:{}@db:5432/x failed", "p@ss:w0rd"),
        ("dial postgres://app:{}@db:5432/x failed", "ab/cd+ef"),
        ("dial postgres://me@corp.example:{}@db/x failed", "hunter2"),
        ("PASSWORD   = {}", "hunter2"),
        ("DB_PASSWORD\t{}", "hunter2"),
        ("DB_PASSWORD    {}", "hunter2"),
        ("+ mysql -uroot -p{} katib", "hunter2"),
        ("+ docker login -u ci -p {} registry.example.com", "hunter2"),
        ("<password>{}</password>", "hunter2"),
        ("rejected {} at once", "sk_live_" + RANDOM),
        ("dial postgres://app:{}@db:5432/x failed", 'o1@SD,5"f/J8g'),
        ("redis://:{}@cache:6379", "hunter2"),
        ("cloning https://{}@git.example.com/a/b", HEX),
        ("app:{}@tcp(mysql:3306)/katib", "hunter2"),
        ("+ curl -s -u admin:{} https://example.com", "hunter2"),
        ("Authorization: Bearer {}", "abc"),
        ("headers={{'Authorization': 'Basic {}', 'Accept': 'x'}}", "dXNlcjpwYXNz"),
        ("map[Authorization:[Bearer {}]]", RANDOM),
        ("authorization: {}", RANDOM),
        ("sent bearer {} upstream", RANDOM),
        ("Cookie: {}", "session=abc; other=def"),
        ("X-Api-Key: {}", "abc123"),
        ("password={} user=app", "swordfish"),
        ("password={} user=app", "supersecret"),
        ("password={} user=app", "a&b;c,d"),
        ("PGPASSWORD={}", "swordfish"),
        ("DB_PASS={}", "swordfish"),
        ("Server=db;Pwd={};Database=x", "swordfish"),
        ("export AWS_SECRET_ACCESS_KEY={}", f"{RANDOM}/+ab"),
        ("aws_secret_access_key = {}", RANDOM),
        ("Namespace(hf_token='{}', lr=0.1)", "abc"),
        ("connect(password={})", "hunter2"),
        ("token = {})", "pw1(x"),
        ('{{"password": "{}", "user": "app"}}', r"two words \" and more"),
        ('{{"password":"{}"}}', "$uper<secret"),
        (r"body: {{\"client_secret\":\"{}\",\"a\":1}}", "swordfish"),
        ('{{"auths":{{"r":{{"auth":"{}"}}}}}}', "dXNlcjpwYXNz"),
        ("db:\n  password: {}\n  user: app", "swordfish"),
        ("  token: {}\n", "swordfish"),
        ("using token: {} for the hub", RANDOM),
        ("using API key: {}", HEX),
        ("{{User:app Password:{} Port:1}}", "swordfish"),
        ("secret={}", "hunter2"),
        ("train.py --password {} --epochs 3", "swordfish"),
        ("train.py --api-key={} --epochs 3", "swordfish"),
        ("Command '['train', '--hf-token', '{}']' failed", "swordfish"),
        ('[{{"name":"DB_PASSWORD","value":"{}"}}]', "two words"),
        ('core.EnvVar{{Name:"API_TOKEN", Value:"{}", ValueFrom:nil}}', "swordfish"),
        ("- name: WANDB_API_KEY\n  value: {}\n", "swordfish"),
        ("GET /o?X-Amz-Signature={}&X-Amz-Expires=60", HEX),
        ("GET /o?X-Amz-Security-Token={}&X-Amz-Expires=60", RANDOM),
        ("GET /o?X-Goog-Signature={}", HEX),
        ("GET /o?sv=2024&sig={}&sp=r", f"{RANDOM}%3D"),
        ("AccountName=a;AccountKey={};EndpointSuffix=x", f"{RANDOM}=="),
        ("POST https://hooks.slack.com/services/{} failed", f"T000/B000/{RANDOM}"),
        ("wandb login {}", HEX),
        ("wandb.login(key='{}')", HEX),
        ("WANDB_KEY={}", HEX),
        *(
            ("rejected {} at once", prefix + RANDOM)
            for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-1-", "xapp-1-", "hf_", "sk-", "sk-ant-api03-", "AIza")
        ),
        ("rejected {} at once", "ya29." + RANDOM),
        ("rejected {} at once", "wandb_v1_" + RANDOM),
        ("rejected {} at once", "AKIA" + RANDOM[:16].upper()),
        ("rejected {} at once", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ],
)
def test_the_secret_is_masked_and_nothing_else(template, secret):
    masked = template.format(MASK)
    assert redact(template.format(secret)) == masked
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD={}",
        "MINIO_SECRET_KEY={}",
        "JUPYTER_TOKEN={} jupyter lab",
        "password: {}",
        "IMAGE_PULL_PASSWORD: {}",
        "image_pull_token={}",
        "run --pull-token {} --epochs 3",
        '{{"password": "{}"}}',
        "<token>{}</token>",
        "- name: CLIENT_SECRET\n  value: {}",
    ],
)
def test_a_named_password_is_masked_though_it_resembles_code_a_number_or_a_name(template):
    like_code = ["k3j(9Kq2#mZp", "x7[Qm2!pLz9", "Ab(9x!kq", "ab(9x)kq", "ab(9xkq", "list-pw9", "int!9x", "pw1(x)y"]
    for password in [*like_code, "my-secret-pw1", "s3cr3t.pass", "123456", "MY_PASS_123"]:
        assert redact(template.format(password)) == template.format(MASK)


@pytest.mark.parametrize("name", ["DB_PASSWORD=", "--password ", "--token="])
def test_the_value_of_a_variable_or_a_flag_is_never_taken_for_code(name):
    for password in "summer(24)x", "pw[12].a", "self.made", "Dragon(fly", "MY_SECRET", "cup0<,,.w:8hbb)w":
        assert redact(name + password) == name + MASK


def test_the_arguments_after_a_flags_keys_are_left_alone():
    assert redact("vllm serve --api-key k1 k2 Qwen/Qwen3-8B") == f"vllm serve --api-key {MASK} {MASK} Qwen/Qwen3-8B"
    assert redact("run --password k1 gpt2 lr=1") == f"run --password {MASK} gpt2 lr=1"


@pytest.mark.parametrize(
    "text",
    [
        'secret "db" not found',
        "couldn't find key password in Secret ns/x",
        "failed to fetch oauth token: unexpected status: 401",
        "failed to authorize: failed to fetch anonymous token: 403 Forbidden",
        'failed to fetch token: Post "https://auth.example.com/token": EOF',
        "failed to refresh token: oauth2: cannot fetch token: EOF",
        "error getting credentials: NoCredentialProviders: no valid providers in chain",
        "pull access denied: insufficient_scope: authorization failed: no basic auth credentials",
        'MountVolume.SetUp failed for volume "aws-credentials" : secret "aws-secret" not found',
        "failed to get secret: kubeflow/mysql-secret",
        'secret="kubeflow/katib-webhook-cert"',
        "imagePullSecret: regcred",
        'FATAL: password authentication failed for user "app"',
        "Access denied for user 'root'@'10.0.0.1' (using password: YES)",
        "invalid bearer token, service account token has expired",
        "max_tokens=512 pad_token_id=0 eos_token='</s>' unk_token=UNK use_auth_token=True token=None",
        "KeyError: 'API_TOKEN'",
        '    token = os.environ["HF_TOKEN"]',
        "    login(token=hf_token, password=args.password)",
        "    if token == expected:",
        "usage: train.py [--hf-token HF_TOKEN]; --password is required",
        "GOOGLE_APPLICATION_CREDENTIALS=/var/secrets/key.json PWD=/app",
        "untolerated taint {key: nvidia.com/gpu}, key=dedicated",
        f"registry.example.com:5000/ml/vault-token:v1.2@sha256:{HEX}{HEX[:24]}",
        f"docker-pullable://nginx:1.27@sha256:{HEX}{HEX[:24]}",
        f'Back-off pulling image "example.com/external-secret:{HEX}"',
        "GET http://hub:8080/users/ann@example.com",
        "abfss://training-data-for-all-teams@lake.dfs.core.windows.net/x",
        "Created pod: sk-learn-iris-predictor-00001-deployment-5d8f7c9b6-x2x7k",
        f"expected a {BEGIN} header in the file",
        "tabs\tand\nlines, ünïcödé and 日本語",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("joint", ["\n", r"\n", "\n[rank0] "], ids=["lines", "json", "prefixed"])
@pytest.mark.parametrize(
    "lines",
    [[BEGIN, *KEY_LINES, END], [BEGIN, *KEY_LINES[:2], "Qk9w"], [*KEY_LINES, END]],
    ids=["whole", "no end", "no start"],
)
def test_a_private_key_is_masked_even_when_cut_off(lines, joint):
    masked = redact("loading key... " + joint.join(lines))
    assert masked.startswith("loading key... ")
    assert not any(line[:4] in masked for line in KEY_LINES)


def test_the_error_after_a_cut_off_key_survives():
    assert redact(f"{BEGIN}\n{KEY_LINES[0]}\nValueError: bad key").endswith(f"{MASK}\nValueError: bad key")


def test_control_characters_go_and_cannot_hide_a_secret():
    assert redact("\x1b[31mpass\x00word\x1b[0m=hunter2\r\n1%\r2%\u202e\ud800") == f"password={MASK}\n1%\n2%"


def test_a_message_keeps_its_start_and_a_tail_its_end():
    text = "first " + "word " * 100_000 + "last"
    message, tail = clean(text), clean_tail(text)
    assert (len(message), message[:5], message[-1]) == (MESSAGE_LIMIT, "first", "…")
    assert (len(tail), tail[0], tail[-4:]) == (TAIL_LIMIT, "…", "last")


def test_no_cut_exposes_part_of_a_secret():
    for padding in range(TAIL_LIMIT - 60, TAIL_LIMIT):
        assert RANDOM[-6:] not in clean_tail(f"password={RANDOM} " + "." * padding)
    for padding in range(11_950, 12_010):
        assert RANDOM[-6:] not in clean_tail(f"password={RANDOM} " + "\0" * padding)
    for padding in range(MESSAGE_LIMIT - 60, MESSAGE_LIMIT):
        assert RANDOM[:6] not in clean("." * padding + f" postgres://app:{RANDOM}@db")


@pytest.mark.parametrize(
    "unit",
    [
        "://a:@",
        "://a:a",
        "token=<",
        "token: a ",
        "eyJ",
        "-sk-",
        "curl ",
        "name:value",
        "key='",
        "A",
        " ",
        BEGIN,
        "\x1b[",
        "://a:",
        "password: |\n",
        'password="""',
        "key: [",
        "auth=('a','",
        "'login', ",
        "mysql -p'",
        "echo ",
        "aB3/",
        "--api-key k1 ",
        "token=a,",
        "header value '",
        "\\",
    ],
)
def test_a_long_repetitive_text_is_handled(unit):
    """Work on the rest of the text for each unit would run into the test's time limit."""
    text = f"@ value {BEGIN} password=hunter2 " + unit * (100_000 // len(unit)) + " !"
    assert "hunter2" not in redact(text)


@given(st.lists(st.sampled_from(["token", "key", "=", ": ", '"', "\\", "://", "@", "--", " ", BEGIN]) | st.text()))
def test_any_text_comes_out_bounded_and_storable(pieces):
    for result in clean("".join(pieces)), clean_tail("".join(pieces)):
        assert len(result) <= TAIL_LIMIT
        assert b"\0" not in result.encode()


def test_curly_quotes_read_as_plain_ones():
    assert (
        clean("couldn\u2019t use {\u201cpassword\u201d: \u201ca b\u201d}") == f'couldn\'t use {{"password": "{MASK}"}}'
    )
