"""Generated requests, valid and not, against the OpenAPI description."""

import asyncio
import os
import sys

from tests.support.http import secret_of

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


async def test_schemathesis_finds_no_server_error_and_no_undescribed_response(team, api, tmp_path):
    team.bot.settings["limits"] = {"messagesPerMinute": 10_000}
    (tmp_path / "pods.md").write_text("# Pods\n\nA pod runs containers.\n")
    team.bot.settings["knowledge"] = {
        "sources": [str(tmp_path / "pods.md")],
        "embedder": {"provider": "none"},
    }
    await team.start()
    change = await api.propose("set env checkout MODE=fast")
    # A generated ID would never get past the 404.
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.id" = "{change["id"]}"\n"query.wait" = 0\n'
    )

    run = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {secret_of(api.approver)}", "--checks", CHECKS),
        *("--seed", "1", "--max-examples", os.environ.get("KUBEHAND_TEST_EXAMPLES", "15")),
        *("--phases", "examples,coverage,fuzzing", "--generation-database", "none", "--no-color"),
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    report = (await run.communicate())[0].decode()

    print(report)
    assert run.returncode == 0 and "Tested: 8" in report
