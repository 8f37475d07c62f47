"""Credentials as people type them and programs log them. Tokens are joined here to keep scanners quiet."""

import json
from base64 import b64encode
from urllib.parse import quote

import pytest

from agent.redaction import MASK, Redactor, redact

SECRET = "Vx41" + "nGe8sKa2Lq7w"
KEY_LINES = [b64encode(bytes(range(n, n + 48))).decode() for n in (3, 60, 120)] + ["q1w2e3r4"]
BEGIN, END = ("-----" + word + " RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))

# § stands for the credential. Everything around it must stay.
ANY_PASSWORD = [
    "{&quot;user&quot;:&quot;bob&quot;,&quot;password&quot;:&quot;§&quot;,&quot;port&quot;:5432}",
    "{&#34;password&#34;: &#34;§&#34;}",
    "{&amp;quot;password&amp;quot;:&amp;quot;§&amp;quot;}",
    "&lt;user&gt;bob&lt;/user&gt;&lt;password&gt;§&lt;/password&gt;",
    r"\u003cpassword\u003e§\u003c/password\u003e",
    "/login?user=bob&amp;password=§&amp;next=home",
    "DB_PASSWORD=§",
    "set env checkout PGPASSWORD=§ LOG_LEVEL=debug",
    "export MYSQL_PWD='§'",
    "DB_PASSWORD_PROD=§",
    "spring.datasource.password = §",
    "-Djavax.net.ssl.trustStorePassword=§ -Xmx1g",
    "password: §",
    "**Password:** §",
    "password: &shared §",
    "Password for user 'bob' is '§'",
    '{"value":"§","name":"DB_PASSWORD"}',
    "password：§，帮我看看",
    "refused for user pay_rw (password=§)",
    '{"user":"bob","password":"§","port":5432}',
    '{"body":"{\\"password\\":\\"§\\",\\"user\\":\\"bob\\"}"}',
    '{"msg":"login password=§","user":"bob"}',
    '{"conf":"password: §\\nhost: db"}',
    "{'db_pass': '§', 'host': 'db'}",
    "Config{Host:db Password:§ Port:5432}",
    "User(name=bob, password=§, role=admin)",
    ':password => "§"',
    "params[password]=§",
    "Server=db;User Id=sa;Password=§;Encrypt=true",
    "jdbc:mysql://db:3306/shop?user=app&password=§&useSSL=false",
    "<password>§</password>",
    "<password><![CDATA[§]]></password>",
    '<property name="db.password" value="§"/>',
    '<entry key="password">§</entry>',
    "<name>fs.password</name>\n  <value>§</value>",
    "- name: DB_PASSWORD\n  value: §\n- name: PORT\n  value: '80'",
    '[{"name":"DB_PASSWORD","value":"§"}]',
    "{name: DB_PASSWORD, value: §}",
    "password: |\n  §\nhost: db",
    "- name: DB_PASSWORD\n  value: |\n    §\n- name: PORT",
    "password: ${DB_PASSWORD:§}",
    "app --password § --port 80",
    'args: ["--password", "§", "--port"]',
    "args:\n- --db-password\n- §\n- --port",
    "mysql -h db -u root -p§ shop",
    "redis-cli -h cache -a § ping",
    "docker login -u bob -p § registry.test",
    "curl -s -u admin:§ https://api.test/x",
    "sync --user bob:§",
    "rabbitmqctl add_user app §",
    "requirepass §",
    "CREATE USER bob WITH PASSWORD '§';",
    "CREATE USER bob IDENTIFIED BY '§';",
    "postgres://app:§@db.shop.svc:5432/shop?sslmode=require",
    "redis://:§@cache:6379/0",
    "amqp://me@corp.test:§@mq:5672",
    "app:§@tcp(db:3306)/shop",
    "dsn=app:§@db:5432/shop",
    "jdbc:oracle:thin:scott/§@db:1521/x",
    "the password is §",
    "the password for the prod db is §, can you check?",
    "I changed the password to `§` yesterday",
    "密码是§，连不上",
    "数据库密码：§",
    "把密码改成 § 试试",
    "apiVersion: v1\nkind: Secret\nstringData:\n  anything: §\ntype: Opaque",
    '{"kind":"Secret","data":{"anything":"§"}}',
]
GENERATED = [
    '{"example.com/client-secret":"§"}',
    "log in with password § please",
    "账号admin 密码§",
    "token是§",
    "API_TOKEN=§",
    "here is my token:\n§",
    "creds are admin / §",
    "define('DB_PASSWORD', '§');",
    "Incorrect API key provided: §.",
    "A temporary password is generated for root@localhost: §",
    "ak=shop sk=§",
    "SECRET_KEY_BASE=§",
    "STRIPE_KEY=§",
    "aws_secret_access_key = §",
    "clientSecret: §",
    "secret: §",
    "use token § for that",
    "my api key is §",
    "invalid token: §",
    "Authorization: Bearer §",
    "curl -H 'Authorization: token §' https://api.test",
    '{"Authorization":["Bearer §"]}',
    "map[Authorization:[Bearer §] Accept:[*/*]]",
    "X-Api-Key: §",
    "Cookie: §",
    "//npm.test/:_authToken=§",
    "https://§@git.test/shop.git",
    "GET /v1/items?access_token=§&page=2 HTTP/1.1",
    "https://bucket.test/a?X-Amz-Expires=60&X-Amz-Signature=§",
    "https://blob.test/a?sv=2022&sig=§&se=1",
    "https://hooks.slack.com/services/§",
    "https://open.feishu.cn/open-apis/bot/v2/hook/§",
    "AccountName=shop;AccountKey=§;EndpointSuffix=core.test",
]
INNOCENT = [
    '{"annotations":{"nginx.ingress.kubernetes.io/auth-secret":"basic-auth"}}',
    "annotate ingress/web nginx.ingress.kubernetes.io/auth-secret=basic-auth",
    "mounting secret=db-secret",
    "rollback reset-password to revision-12b",
    "password=${DB_PASSWORD} token=${{ secrets.TOKEN }} secret=${vault.path}",
    "passwords: [] tokens: [12, 40] keys: [name, namespace]",
    "imagePullSecrets:\n- name: regcred",
    "secrets: [db-creds, payments-tls]",
    "&lt;secretName&gt;payments-tls&lt;/secretName&gt;",
    "set env checkout TOKEN_TTL=30",
    "set env api AUTH_ENABLED=true AUTH=ldap MAX_TOKENS=4096 PASSWORD_MIN_LENGTH=12",
    "set env api DB_PASSWORD- LOG_LEVEL=debug",
    "set image auth auth=registry.test/team/auth:1.2.3-rc1",
    "set image reset-password app=registry.test/reset-password:v2",
    "scale token-service 3",
    "set env api DB_PASSWORD= REQUIRE_PASSWORD=1",
    "set image auth auth=nginx",
    "auth is OOMKilled",
    "auth: 0/3 ready",
    "oc create token prometheus-k8s",
    "sh: DB_PASSWORD: parameter not set",
    'Get "http://10.0.0.4:8080/auth": EOF',
    'SetUp failed for volume "token" : secret "x" not found',
    '["username", "password", "email"]',
    "logs auth --since 10m",
    "rollback auth to 3",
    "restart auth checkout-v2",
    "why is auth-7d9f8b6c5d-x2x9z down?",
    'secret "edge-tls" not found',
    'secret="shop/db-creds" err="not found"',
    "secret: edge-tls",
    "secret db-creds-v2 is missing",
    "couldn't find key password in Secret shop/db",
    'password authentication failed for user "x"',
    "Access denied for user 'app'@'10.0.0.4' (using password: YES)",
    "invalid token: expired",
    "failed to refresh token: context deadline exceeded",
    "failed to read password: open /run/secrets/db: no such file or directory",
    "open /etc/passwd: permission denied",
    "auth: connection refused",
    "Unexpected token '<' in JSON at position 0",
    "DB_PASSWORD is required",
    "DB_PASSWORD is not set",
    "the password is wrong",
    "the password was rotated.",
    "KeyError: 'DB_PASSWORD'",
    "missing bearer token",
    "Bearer authentication failed",
    "密码错误，令牌已过期",
    "密钥 edge-tls 不存在",
    "DB_PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://auth.test/token PWD=/app",
    "GOOGLE_APPLICATION_CREDENTIALS=/var/secrets/key.json",
    "--password=$(DB_PASSWORD) --token ${TOKEN} --password-stdin --api-key $API_KEY",
    "postgres://app:$(DB_PASSWORD)@db:5432/shop",
    "password: {{ .Values.password }}",
    "DB_PASSWORD:  <set to the key 'password' in secret 'db'>  Optional: false",
    '{"name":"DB_PASSWORD","valueFrom":{"secretKeyRef":{"name":"db","key":"password"}}}',
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password",
    "secret: {secretName: payments-app, defaultMode: 365}",
    "secret:\n  secretName: edge-tls",
    "existingSecret: db-secret",
    "automountServiceAccountToken: false",
    '{"msg":"Enter password:","user":"bob"}',
    "dial tcp auth:8080: connect: connection refused",
    "http://auth:8080/users?email=bob@corp.test",
    "registry.test:5000/app:1.0@sha256:" + "ab12" * 16,
    "checksum/secret: " + "ab12" * 16,
    "uid=3f2b8c1e-9a4d-4e6f-8b7a-1c2d3e4f5a6b key=shop/checkout-7d9f8b6c5d-x2x9z",
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbCdEf",
    "git@git.test:shop/app.git and mailto:bob@corp.test",
    "disk-pressure-on-the-node-pool task-runner-7d9f8b6c5d-x2x9z",
    "proxy_pass http://backend:8080;",
    "--- PASS: TestLogin (0.01s)",
    "\tat com.shop.auth.TokenFilter.doFilter(TokenFilter.java:42)",
    "org.shop.InvalidTokenException: Token expired at 2027-01-02T10:00:00Z",
    "-----BEGIN CERTIFICATE-----\n" + KEY_LINES[0] + "\n-----END CERTIFICATE-----",
]


@pytest.mark.parametrize("password", [SECRET, "hunter2", "swordfish", "p4$$w0rd!x"])
@pytest.mark.parametrize("template", ANY_PASSWORD)
def test_a_password_is_masked_and_nothing_else(template, password):
    assert redact(template.replace("§", password)) == template.replace("§", MASK)


@pytest.mark.parametrize("template", GENERATED)
def test_a_generated_credential_is_masked_and_nothing_else(template):
    assert redact(template.replace("§", SECRET)) == template.replace("§", MASK)


@pytest.mark.parametrize("text", INNOCENT)
def test_what_is_not_a_credential_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("template", "password"),
    [
        ('password="§" user=bob', "correct horse battery"),
        ('{"password": "§"}', 'a\\"b c'),
        ("密码是“§”", "correct horse"),
        ("db:\n  password: §\n  host: db", "correct horse battery"),
        ("Server=db;Password=§;Encrypt=true", "correct horse"),
        ("postgres://app:§@db:5432/shop", "p@ss/w#rd"),
        ("password=§ user=bob", "a,b;c&d(e)"),
        ("password=§", "中文密码123"),
        ("Cookie: §", "theme=dark; sid=abc123"),
        ("API_TOKEN=§ next", "x9" * 5000),
    ],
)
def test_an_awkward_value_is_masked_whole(template, password):
    assert redact(template.replace("§", password)) == template.replace("§", MASK)


@pytest.mark.parametrize(
    "token",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp" + "_" + "a1B2" * 9,
        "glpat" + "-" + "a1B2" * 5,
        "xoxb" + "-1234567890-" + "a1B2" * 6,
        "sk" + "-proj-" + "a1B2" * 10,
        "sk" + "_live_" + "a1B2" * 6,
        "AIza" + "a1B2c" * 7,
        "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxIn0.c2lnbmF0dXJl",
        "$2b" + "$12$" + "a1B2" * 13,
        b64encode(f"{BEGIN}\n{KEY_LINES[0]}".encode()).decode(),
    ],
)
def test_a_known_token_needs_no_name(token):
    assert redact(f"got {token} back") == f"got {MASK} back"


@pytest.mark.parametrize(
    "text",
    [
        "\n".join([BEGIN, *KEY_LINES, END]),
        "\r\n".join([BEGIN, *KEY_LINES]),
        "\n".join([*KEY_LINES, END]),
        " ".join([BEGIN, *KEY_LINES, END]),
        json.dumps({"pem": "\n".join([BEGIN, *KEY_LINES, END])}),
        "\n".join(f"10:00:01 INFO {line}" for line in [BEGIN, *KEY_LINES, END]),
    ],
)
def test_a_private_key_is_masked_however_it_is_laid_out(text):
    masked = redact(text + "\nERROR cannot start")
    assert not any(line in masked for line in KEY_LINES)
    assert masked.endswith("\nERROR cannot start")
    assert masked.count("\n") == text.count("\n") + 1


def test_a_value_seen_once_is_masked_in_every_form():
    password = "s3cr3t/with+odd&signs"
    redactor = Redactor()
    redactor.learn(f'password="{password}"')
    for form in (password, quote(password, safe=""), b64encode(password.encode()).decode()):
        assert redactor.text(f"saw {form} here") == f"saw {MASK} here"
    for user in ("a", "ab", "abc"):
        assert MASK in redactor.text(b64encode(f"{user}:{password}".encode()).decode())


def test_a_value_is_masked_even_before_the_place_that_names_it():
    assert SECRET not in redact(f"rejected {SECRET}\npassword={SECRET}")


def test_the_password_inside_basic_authentication_is_learnt():
    header = "Authorization: Basic " + b64encode(f"bob:{SECRET}".encode()).decode()
    assert redact(f"{header}\ntried {SECRET}") == f"Authorization: Basic {MASK}\ntried {MASK}"


def test_a_weak_password_spares_names():
    redactor = Redactor()
    redactor.learn("POSTGRES_PASSWORD=postgres ADMIN_PASSWORD=swordfish")
    names = 'postgres-0 postgres://postgres:5432 user "postgres" swordfish-0 swordfish.shop.svc swordfish:80'
    assert redactor.text(names) == names
    assert redactor.text("tried swordfish.") == f"tried {MASK}."


def test_a_flood_of_tokens_pushes_out_neither_the_first_nor_the_latest():
    redactor = Redactor()
    redactor.learn(f"password={SECRET}")
    redactor.learn("\n".join(f"token=flood{n:08d}xY" for n in range(6000)))
    redactor.learn("password=late-4-Comer")
    assert redactor.text(f"{SECRET} late-4-Comer") == f"{MASK} {MASK}"


def test_odd_characters_do_not_shift_the_mask():
    assert redact(f"İİ \ud800 😀 password={SECRET} x") == f"İİ \ud800 😀 password={MASK} x"


@pytest.mark.parametrize(
    "template",
    [
        "passwords: [§, ¶] user: bob",
        '{"passwords": ["§", "¶"], "user": "bob"}',
        '{"passwords": [\n  "§",\n  "¶"\n]}',
        r"{\"api_keys\":[\"§\",\"¶\"]}",
        "passwords:\n  - §\n  - ¶\nuser: bob",
        "old passwords: §, ¶",
    ],
)
def test_every_item_of_a_list_is_masked(template):
    masked = redact(template.replace("§", "hunter2").replace("¶", SECRET))
    assert masked == template.replace("§", MASK).replace("¶", MASK)


@pytest.mark.parametrize("template", ["password=§ user=bob", 'password: "§"', "postgres://bob:§@db/shop"])
def test_a_value_that_only_begins_like_a_variable_is_masked(template):
    assert redact(template.replace("§", "${x9Kq2v")) == template.replace("§", MASK)
