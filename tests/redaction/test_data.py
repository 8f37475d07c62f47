import copy
import json

import pytest

from agent.redaction import MASK, Redactor

SECRET = "Vx41" + "nGe8sKa2Lq7w"


def filled(shape, value):
    return json.loads(json.dumps(shape, ensure_ascii=False).replace("§", value))


@pytest.mark.parametrize("password", [SECRET, "abc"])
@pytest.mark.parametrize(
    "shape",
    [
        {"env": [{"name": "DB_PASSWORD", "value": "§"}, {"name": "PORT", "value": "80"}]},
        {"env": [{"name": "DATABASE_URL", "value": "postgres://app:§@db:5432/shop"}]},
        {"httpHeaders": [{"name": "X-Api-Key", "value": "§"}]},
        {"args": ["--password", "§", "--port", "80"]},
        {"args": ["--api-token=§", "--port=80"]},
        {"command": ["redis-cli"], "args": ["-h", "cache", "-a", "§"]},
        {"command": ["mysql", "-uroot", "-p§"]},
        {"command": ["curl", "-u", "bob:§", "http://api"]},
        {"args": ["--proxy-user", "bob:§"]},
        {"data": {".pgpass": "§", "userlist.txt": "§", "users.acl": "§", "pool.ini": "size = 4"}},
        {"command": ["sh", "-c", "PGPASSWORD=§ psql -h db"]},
        {"data": {"smtp-password": "§", "smtp-host": "mail"}},
        {"data": {"app.yaml": "db:\n  host: db\n  password: §\n"}},
        {"data": {"app.ini": "[db]\r\npassword = §\r\nport = 5432\r\n"}},
        {"data": {"secrets.env": "A=1\nAPI_TOKEN=§\n"}},
        {"metadata": {"annotations": {"shop.test/api-token": "§"}}},
        {"kind": "Secret", "stringData": {"anything": "§"}},
        [{"op": "replace", "path": "/data/password", "value": "§"}],
    ],
)
def test_a_credential_is_masked_in_place(shape, password):
    given = filled(shape, password)
    before = copy.deepcopy(given)
    assert Redactor().data(given) == filled(shape, MASK)
    assert given == before


def test_references_and_settings_stay():
    reference = {"secretKeyRef": {"name": "db", "key": "password"}}
    pod = {
        "metadata": {
            "name": "auth-7d9f8b6c5d-x2x9z",
            "uid": "3f2b8c1e-9a4d-4e6f-8b7a-1c2d3e4f5a6b",
            "labels": {"auth": "internal"},
            "annotations": {
                "checksum/secret": "ab12" * 16,
                "nginx.ingress.kubernetes.io/auth-secret": "basic-auth",
            },
        },
        "spec": {
            "automountServiceAccountToken": False,
            "imagePullSecrets": [{"name": "regcred"}],
            "tolerations": [{"key": "auth", "operator": "Equal", "value": "dedicated"}],
            "volumes": [{"name": "tls", "secret": {"secretName": "edge-tls"}}],
            "args": ["--token-file", "/run/token", "--auth", "--password", "$(DB_PASSWORD)"],
            "env": [
                {"name": "DB_PASSWORD", "valueFrom": reference},
                {"name": "DB_PASSWORD_FILE", "value": "/run/secrets/db"},
                {"name": "TOKEN_TTL", "value": "30"},
                {"name": "API_TOKEN", "value": ""},
                {"name": "TLS_SECRET", "value": "edge-tls"},
                {"name": "Authorization", "value": "Bearer $(TOKEN)"},
            ],
        },
    }
    assert Redactor().data(pod) == pod


def test_the_last_applied_annotation_is_learnt_and_masked_whole():
    key = "kubectl.kubernetes.io/last-applied-configuration"
    applied = json.dumps({"env": [{"name": "OLD_API_KEY", "value": SECRET}]})
    given = {"message": f"rejected {SECRET}", "annotations": {key: applied}}
    assert Redactor().data(given) == {"message": f"rejected {MASK}", "annotations": {key: MASK}}


def test_a_password_that_is_the_workloads_name_spares_the_name():
    shape = {"name": "nextcloud", "env": [{"name": "DB_PASSWORD", "value": "§"}]}
    assert Redactor().data(filled(shape, "nextcloud")) == filled(shape, MASK)


def test_a_numeric_password_is_masked():
    assert Redactor().data({"password": 1234, "port": 80}) == {"password": MASK, "port": 80}


def test_endless_nesting_is_cut_off():
    value = {"password": SECRET}
    for _ in range(5000):
        value = [value]
    assert SECRET not in json.dumps(Redactor().data(value))


def test_an_annotation_may_name_a_secret():
    annotations = {"annotations": {"nginx.ingress.kubernetes.io/auth-secret": "basic-auth"}}
    assert Redactor().data(annotations) == annotations


def test_a_password_copied_into_a_label_stays_masked():
    pod = {"labels": {"note": "swordfish"}, "env": [{"name": "DB_PASSWORD", "value": "swordfish"}]}
    assert "swordfish" not in str(Redactor().data(pod))
