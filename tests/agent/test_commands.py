"""Which messages are commands, as people and chat apps really write them."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.commands.grammar import parse

SCALE = ("patch_deployment", {"name": "checkout", "replicas": "5"})
RESTART = ("patch_deployment", {"name": "checkout", "restart": True})
IMAGE = ("patch_deployment", {"name": "checkout", "image": "lab.test/app:1.1"})


def env(**values):
    return "patch_deployment", {"name": "checkout", "env": values}


COMMANDS = {
    "scale checkout 5": SCALE,
    "Scale checkout to 5 replicas.": SCALE,
    "please scale checkout --replicas=5": SCALE,
    "scale checkout —replicas 5": SCALE,
    "scale\u3000checkout\u00a0５": SCALE,
    "`scale checkout 5`": SCALE,
    "```\nscale checkout 5\n```": SCALE,
    "\ufeffscale `checkout` 5\r\n": SCALE,
    "把 checkout 扩容到 5": SCALE,
    "请把checkout的副本数调整为５个。": SCALE,
    "checkout 缩容到五个副本": SCALE,
    "扩容 checkout 到 5": SCALE,
    "restart checkout": RESTART,
    "重启 checkout": RESTART,
    "帮我重启一下checkout！": RESTART,
    "重启 checkout -n shop": (RESTART[0], RESTART[1] | {"namespace": "shop"}),
    "$ kubectl -n shop rollout restart deployment checkout": (
        "patch_deployment",
        {"name": "deployment/checkout", "restart": True, "namespace": "shop"},
    ),
    "kubectl scale --replicas=0 sts/db": ("patch_deployment", {"name": "sts/db", "replicas": "0"}),
    "set image checkout lab.test/app:1.1": IMAGE,
    "set image checkout <http://lab.test/app:1.1|lab.test/app:1.1>": IMAGE,
    "set image checkout [lab.test/app:1.1](http://lab.test/app:1.1)": IMAGE,
    "set image checkout “lab.test/app：1.1”": IMAGE,
    "把 checkout 的镜像改为 lab.test/app:1.1": IMAGE,
    "kubectl set image deploy/web a=x:1 b=y:2": (
        "patch_deployment",
        {"name": "deploy/web", "image": "a=x:1 b=y:2"},
    ),
    "set env checkout A=1 OLD-": env(A="1", OLD=None),
    "set env checkout URL=http://x/?a=1&b=2#c": env(URL="http://x/?a=1&b=2#c"),
    "set env checkout NOTE=“two words.”": env(NOTE="two words."),
    "set env checkout GREETING=你好，世界！": env(GREETING="你好，世界！"),
    "set env checkout EMPTY= FLAG=-x ZONE=eu-": env(EMPTY="", FLAG="-x", ZONE="eu-"),
    "set resources checkout --limits=cpu=1,memory=1Gi --requests memory=64Mi": (
        "patch_deployment",
        {"name": "checkout", "limits": {"cpu": "1", "memory": "1Gi"}, "requests": {"memory": "64Mi"}},
    ),
    "kubectl rollout undo deploy/checkout --to-revision=2": (
        "rollback",
        {"name": "deploy/checkout", "revision": "2"},
    ),
    "roll back checkout": ("rollback", {"name": "checkout"}),
    "回滚 checkout": ("rollback", {"name": "checkout"}),
    "kubectl rollout history deployment/checkout": ("history", {"name": "deployment/checkout"}),
    "status": ("status", {}),
    "状态": ("status", {}),
    "status checkout": ("diagnose", {"name": "checkout"}),
    "kubectl get pods -A -l app=x -o wide": ("get", {"kind": "pods", "selector": "app=x", "namespace": "*"}),
    "logs checkout -p --since 10m --grep 'timed out'": (
        "logs",
        {"name": "checkout", "previous": "true", "since": "10m", "grep": "timed out"},
    ),
    "patch svc/web -p '{“spec”: {}}'": ("patch", {"name": "svc/web", "body": '{"spec": {}}'}),
    "undo": ("undo", {}),
    "undo 0123abcdef": ("undo", {"change_id": "0123abcdef"}),
    "changes -n shop": ("changes", {"namespace": "shop"}),
    "freeze until Monday": ("freeze", {"reason": "until Monday"}),
    "remember that checkout's owner is team-a": ("remember", {"text": "checkout's owner is team-a"}),
    "记住：周五不发布": ("remember", {"text": "周五不发布"}),
    "translate to Chinese: restart it": ("translate", {"text": "restart it", "language": "Chinese"}),
    "kubectl get pods -nshop -oyaml -w -lapp=x": (
        "get",
        {"kind": "pods", "namespace": "shop", "selector": "app=x"},
    ),
    "kubectl logs -f checkout --tail 20": ("logs", {"name": "checkout"}),
    "kubectl get all": ("status", {}),
    "kubectl rollout resume deploy/web": (
        "patch",
        {"name": "deploy/web", "body": {"spec": {"paused": None}}},
    ),
    "kubectl --context prod scale web 0": ("other_cluster", {"context": "prod"}),
    "scale checkout up to 5": SCALE,
    "freeze -n shop for the sale": ("freeze", {"reason": "for the sale", "namespace": "shop"}),
    "unfreeze -n shop": ("unfreeze", {"namespace": "shop"}),
    "记住周五不发布": ("remember", {"text": "周五不发布"}),
    "翻译成英文": ("translate", {"text": "", "language": "英文"}),
    "HELP": ("help", {}),
    "*scale checkout 5*": SCALE,
    "scale check\u200bout \\\n  5": SCALE,
    "please `scale checkout 5`.": SCALE,
    "```bash\n$ scale checkout 5\n```": SCALE,
    "重启 `checkout`": RESTART,
    "`重启 checkout`": RESTART,
    "set image checkout “lab.test/app:1.1”.": IMAGE,
    "重启 checkout -n shop。": (RESTART[0], RESTART[1] | {"namespace": "shop"}),
    "日志 checkout --grep 失败，“重试”！": ("logs", {"name": "checkout", "grep": "失败，“重试”！"}),
    "remember run `make drain` before “cutover”": ("remember", {"text": "run `make drain` before “cutover”"}),
    "freeze until Monday -n `shop`": ("freeze", {"reason": "until Monday", "namespace": "shop"}),
    "restart checkout -n ...": (RESTART[0], RESTART[1] | {"namespace": "..."}),
    "calc `1 + 2`": ("calculate", {"expression": "1 + 2"}),
    "logs checkout --previous=false": ("logs", {"name": "checkout"}),
    "logs checkout -p -p=0": ("logs", {"name": "checkout"}),
    "logs checkout --previous=True": ("logs", {"name": "checkout", "previous": "true"}),
    "get pods -A=false -n shop": ("get", {"kind": "pods", "namespace": "shop"}),
    "get pods.v1. -n shop": ("get", {"kind": "pods.v1", "namespace": "shop"}),
    "history deployments.v1.apps web": ("history", {"name": "deployments.v1.apps/web"}),
    "delete issuers.cert-manager.io/ca": (
        "change_objects",
        {"edits": [{"action": "delete", "kind": "issuers.cert-manager.io", "name": "ca"}]},
    ),
    "kubectl set env checkout A=1": ("patch_deployment", env(A="1")[1] | {"container": "*"}),
}
SENTENCES = [
    "scale checkout 5 if the load is high",
    "restart checkout?",
    "restart it",
    "scale checkout up 2",
    "forget the last change, scale checkout to 3",
    "freeze for checkout is lifted",
    "restart checkout and then cart",
    "status of checkout",
    "get me the logs",
    "help me find the leak",
    "history shows that it's flaky",
    "logs look weird",
    "rollback is what we did yesterday",
    "undo that",
    "delete checkout",
    "changes to checkout broke it",
    "freeze is over, right",
    "remember when checkout broke?",
    "forget it",
    "image checkout x",
    "重启 checkout 会有什么影响？",
    "checkout 为什么一直重启",
    "忘记密码了怎么办",
    "",
    "-n",
    "kubectl",
    "logs checkout --previous=maybe",
    "set env checkout A=1 A=2",
    "set env checkout A=1 A-",
    "set env checkout A=$'1\\n2'",
    "set env checkout 'A=1",
    "`scale checkout 5",
]
VALUES = {
    "'A=echo `hostname` up'": "echo `hostname` up",
    'A="echo `hostname` up"': "echo `hostname` up",
    "A=a`b`": "a`b`",
    "A=欢迎“双11”大促": "欢迎“双11”大促",
    "A=“双11”大促": "“双11”大促",
    "A=欢迎“双11”": "欢迎“双11”",
    "A=“甲”和“乙”": "“甲”和“乙”",
    "A=it’s": "it’s",
    "A=‘it’s fine’": "it’s fine",
    "A=“say “hi” twice”": "say “hi” twice",
    "“A=欢迎“双11”大促”": "欢迎“双11”大促",
    "A=”two words”": "two words",
    "A=„two words“": "two words",
    'A="two words”': "two words",
    "A='“quoted”'": "“quoted”",
    "A=“”": "",
    "A=a\u200bb\u200b": "a\u200bb",
    "'A=１\u3000２'": "１\u3000２",
    "'A=see [a.test](http://a.test)'": "see [a.test](http://a.test)",
    "A=[a.test](http://a.test)": "a.test",
    "'A=one \\\ntwo'": "one \\\ntwo",
    r"A=^\d+\.\d+$": r"^\d+\.\d+$",
    r"A=two\ words\!": "two words!",
    r'A="\$(B) \"x\" \n"': r'$(B) "x" \n',
    'A={"a": ["b c"]}': '{"a": ["b c"]}',
    "A=*_x_*": "*_x_*",
}
PATCHES = {
    "‘{“data”:{“a”:”欢迎“双11”大促”}}’": '{"data":{"a":"欢迎“双11”大促"}}',
    r"'{“a”: “say \”hi\”, twice”}'": r'{"a": "say \"hi\", twice"}',
    '\'{\n\xa0\xa0"a": "b\xa0c"}\'': '{\n  "a": "b\xa0c"}',
    "'data: {a: “1”, b: “双11”大促}'": 'data: {a: "1", b: “双11”大促}',
    "'a: hello, “world”'": "a: hello, “world”",
    "'a: |\n  title: “x”'": "a: |\n  title: “x”",
    '{"a": "b c"}': '{"a": "b c"}',
    '```{"a": "`b`"}```': '{"a": "`b`"}',
}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
texts = st.text("aZ1 \n\t\\'\"`“”‘’=＝$*-.,:{}[]<>|\xa0\u200b大😀", max_size=12)


@pytest.mark.parametrize("text", COMMANDS)
def test_a_command(text):
    command = parse(text)
    assert (command.tool, command.arguments) == COMMANDS[text]


@pytest.mark.parametrize("text", SENTENCES)
def test_a_sentence(text):
    assert parse(text) is None


@pytest.mark.parametrize("template", ["{}", "`{}`", "```\n{}\n```", "{} -n “shop”"])
@pytest.mark.parametrize("argument", VALUES)
def test_formatting_is_removed_around_a_value_and_kept_inside_it(template, argument):
    command = parse(template.format(f"set env checkout {argument}"))
    assert command.arguments["env"] == {"A": VALUES[argument]}


def test_backticks_around_a_value_are_formatting_except_inside_code():
    assert parse("set env checkout A=`two words`").arguments["env"] == {"A": "two words"}
    assert parse("```set env checkout A=`date` B=1```").arguments["env"] == {"A": "`date`", "B": "1"}


@pytest.mark.parametrize("argument", PATCHES)
def test_only_the_delimiters_of_a_patch_are_straightened(argument):
    assert parse(f"patch cm/sale -p {argument}").arguments["body"] == PATCHES[argument]


@seeded
@given(texts, st.sampled_from(["{}", "`{}`", "```{}```"]))
def test_any_shell_quoted_value_is_unchanged(value, template):
    command = parse(template.format(shlex.join(["set", "env", "checkout", f"A={value}"])))
    assert command.arguments["env"] == {"A": value}
    body = json.dumps({"data": {value: value}}, ensure_ascii=False)
    assert parse(template.format(shlex.join(["patch", "cm/a", "-p", body]))).arguments["body"] == body


@seeded
@given(texts)
def test_any_text_parses_as_the_same_verb_or_as_a_sentence(text):
    for prefix in ("patch cm/a -p ", "patch cm/a -p '{“a”: "):
        command = parse(f"{prefix}{text}'")
        assert command is None or command.tool == "patch"
