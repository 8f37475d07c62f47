"""A setting is blamed only when both the error and the spec point at it."""

from types import SimpleNamespace

import pytest

from agent.diagnosis.case import Case
from agent.diagnosis.culprits import name_culprit
from agent.diagnosis.verdict import Fault
from agent.redaction import Redactor
from tests.diagnosis.scenes import shell, workload

CONFIG = {"volumes": [{"name": "files", "configMap": {"name": "files"}}]}
CLAIM = {"volumes": [{"name": "files", "persistentVolumeClaim": {"claimName": "web-data"}}]}
USER = {"runAsUser": 1000}


def at(path, **options):
    return [{"name": "files", "mountPath": path, **options}]


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def blamed(error, **shape):
    deployment = workload(**shape)
    pod = deployment["spec"]["template"]
    case = Case(
        SimpleNamespace(redactor=Redactor()),
        deployment,
        [],
        [],
        [],
        {"files": {"data": {"app.yaml": "a: 1"}}, "extra": {}},
    )
    return name_culprit(
        Fault("crash", case.label, ""), case, pod, pod["spec"]["containers"][0], [error]
    ).cause


@pytest.mark.parametrize(
    ("words", "error", "shape"),
    [
        ("quotes", 'unknown mode "fast"', {"env": env(MODE='"fast"')}),
        ("space", "lookup db : no such host", {"env": env(DB_HOST="db ")}),
        ("not expanded", "bad address $(HOST)", {"env": env(URL="http://$(HOST)", HOST="db")}),
        ("no shell", "invalid port ${PORT}", {"env": env(PORT="80"), "args": ["--port=${PORT}"]}),
        ("mounted over", "/etc/app/mime.types: not found", {"pod": CONFIG, "volumeMounts": at("/etc/app")}),
        ("at /conf/app.yaml", "/etc/app.yaml: no such file", {"pod": CONFIG, "volumeMounts": at("/conf")}),
        ("(configMap)", "/conf/pid: Read-only file system", {"pod": CONFIG, "volumeMounts": at("/conf")}),
        ("below 1024", "bind :80: permission denied", {"securityContext": USER}),
        (
            "no fsGroup",
            "mkdir /data/db: permission denied",
            {"pod": CLAIM, "volumeMounts": at("/data"), "securityContext": USER},
        ),
        ("web-data", "write /data/wal: no space left", {"pod": CLAIM, "volumeMounts": at("/data")}),
        ("64Mi", "Bus error: out of shared memory", {}),
        (
            "optional ConfigMap `extra`",
            "REGION is not set",
            {"envFrom": [{"configMapRef": {"name": "extra", "optional": True}}]},
        ),
    ],
)
def test_the_setting_behind_an_error_leads(words, error, shape):
    assert words in blamed(error, **shape)


@pytest.mark.parametrize(
    ("error", "shape"),
    [
        ("license has expired", {"env": env(BANNER="hello\n")}),
        ("invalid port $PORT", {"env": env(PORT="80"), "command": shell("run '$PORT'")}),
        ("/var/lib/key.pem: no such file", {"pod": CONFIG, "volumeMounts": at("/conf")}),
        ("/conf/app.yaml: key `db` not found", {"pod": CONFIG, "volumeMounts": at("/conf")}),
        ("app.yaml: key `db` is missing", {"pod": CONFIG, "volumeMounts": at("/conf")}),
        ("/conf/app.yaml: bad", {"pod": CONFIG, "volumeMounts": at("/conf/app.yaml", subPath="app.yaml")}),
        ("write /tmp/x: no space left", {"pod": CLAIM, "volumeMounts": at("/data")}),
        ("permission denied for table orders", {"securityContext": USER}),
        ("bind :8080: permission denied", {"securityContext": USER}),
        ("dial tcp://10.0.0.9:80 failed", {}),
    ],
)
def test_a_setting_that_the_error_does_not_point_at_is_not_blamed(error, shape):
    assert blamed(error, **shape) == ""
