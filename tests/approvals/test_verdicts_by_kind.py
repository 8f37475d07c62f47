"""Each kind of object gets the verdict that its evidence supports. The cases of a test run concurrently."""

import asyncio

import pytest

from tests.support.changes import (
    IDLE_SCRIPT,
    MISSING_IMAGE,
    build_autoscaler,
    build_command,
    build_config_map,
    build_manifest,
    build_pod_template,
    build_service,
    build_workload,
    wait_for_pod_status,
    wait_for_ready_pods,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.e2e
SERVER_SCRIPT = "httpd -f -p 8080"
CHECK_MODE_SCRIPT = f'[ "$MODE" = broken ] && {{ echo "fatal: MODE is invalid"; exit 1; }}; {IDLE_SCRIPT}'


@pytest.fixture
async def run_cases(driver):
    """An async function that runs its argument functions concurrently, and raises every failure."""
    driver.bot.settings["changes"] |= {"settleSeconds": 5, "followUpSeconds": 600}
    await driver.bot.start()

    async def run(*cases):
        results = await asyncio.gather(*(case() for case in cases), return_exceptions=True)
        if errors := [result for result in results if result is not None]:
            raise ExceptionGroup("cases failed", errors)

    return run


def build_logging_script(*lines):
    return "while true; do " + "".join(f'echo "{line}"; ' for line in lines) + "sleep 0.5; done"


async def test_deployments(driver, kube, run_cases):
    async def assert_script_verdict(name, old_script, new_script, status, text=""):
        await kube.deploy(name, script=old_script)
        edit = driver.build_container_patch(name, command=build_command(new_script))
        await driver.assert_verdict(status, edit, containing=text)

    async def start_logging_errors():
        script = build_logging_script("ERROR template is missing")
        await assert_script_verdict("noisy", IDLE_SCRIPT, script, "unhealthy", "template is missing")

    async def stop_logging_errors():
        script = build_logging_script("ERROR dial tcp 10.0.0.9:5432: connection refused")
        await assert_script_verdict("repaired", script, IDLE_SCRIPT, "healthy")

    async def log_errors_only_at_startup():
        script = 'echo "ERROR dial tcp 10.0.0.9:5432: connection refused"; ' * 3 + IDLE_SCRIPT
        await assert_script_verdict("retrying", IDLE_SCRIPT, script, "healthy")

    async def keep_a_low_error_ratio():
        script = build_logging_script("ERROR coupon lookup gave no row", *["INFO order placed"] * 5)
        await assert_script_verdict("busy", script, f"true; {script}", "healthy", "Already there before")

    async def lose_readiness():
        probe = {"exec": {"command": ["test", "-f", "/tmp/ready"]}, "periodSeconds": 1, "failureThreshold": 1}
        await kube.deploy("flaky")
        command = build_command(f"touch /tmp/ready; sleep 4; rm /tmp/ready; {IDLE_SCRIPT}")
        edit = driver.build_container_patch("flaky", command=command, readinessProbe=probe)
        await driver.assert_verdict("unhealthy", edit, containing="does not stay ready")

    async def mount_a_missing_config_map():
        await kube.deploy("unmounted")
        volumes = [{"name": "settings", "configMap": {"name": "absent"}}]
        edit = driver.build_container_patch(
            "unmounted", volumeMounts=[{"name": "settings", "mountPath": "/s"}]
        )
        edit.patch["spec"]["template"]["spec"]["volumes"] = volumes
        await driver.assert_verdict("unhealthy", edit, containing="`absent`")

    await run_cases(
        start_logging_errors,
        stop_logging_errors,
        log_errors_only_at_startup,
        keep_a_low_error_ratio,
        lose_readiness,
        mount_a_missing_config_map,
    )


async def test_stateful_sets_daemon_sets_and_deletions(driver, kube, run_cases):
    async def update_a_daemon_set():
        await kube.apply(build_workload("DaemonSet", "agent"))
        await wait_for_ready_pods(kube, "agent")
        await driver.assert_verdict(
            "healthy", driver.build_container_patch("agent", "ds", image="lab.test/app:1.1")
        )
        patch = {"spec": {"template": {"spec": {"nodeSelector": {"pool": "absent"}}}}}
        await driver.assert_verdict(
            "unhealthy", driver.build_patch("ds", "agent", patch), containing="No node"
        )

    async def repair_a_blocked_stateful_set():
        workload = build_workload("StatefulSet", "db")
        workload["spec"]["template"]["spec"]["containers"][0]["image"] = MISSING_IMAGE
        await kube.apply(workload)
        await wait_for_pod_status(kube, "db", "ImagePull")
        edit = driver.build_container_patch("db", "sts", image="lab.test/app:1.0")
        await driver.assert_verdict("unhealthy", edit, containing="waits for pod `db-0`")
        await driver.assert_verdict("healthy", driver.build_deletion("pod", "db-0"))

    async def update_on_delete():
        await kube.apply(build_workload("StatefulSet", "manual", updateStrategy={"type": "OnDelete"}))
        await wait_for_ready_pods(kube, "manual")
        edit = driver.build_container_patch("manual", "sts", image=MISSING_IMAGE)
        await driver.assert_verdict("unverified", edit, containing="OnDelete")
        await driver.assert_verdict(
            "unhealthy", driver.build_deletion("pod", "manual-0"), containing=MISSING_IMAGE
        )

    async def scale_to_zero():
        await asyncio.gather(kube.deploy("worker"), kube.deploy("web"), kube.apply(build_service("web")))
        patch = {"spec": {"replicas": 0}}
        await driver.assert_verdict(
            "healthy", driver.build_patch("deploy", "worker", patch), containing="stopped"
        )
        await driver.assert_verdict(
            "unverified", driver.build_patch("deploy", "web", patch), containing="no endpoints"
        )

    await run_cases(update_a_daemon_set, repair_a_blocked_stateful_set, update_on_delete, scale_to_zero)


async def test_jobs_and_cron_jobs(driver, kube, run_cases):
    def build_job_spec(name, script):
        return {"backoffLimit": 0, "template": build_pod_template(name, script, restartPolicy="Never")}

    def build_job_creation(name, script):
        return driver.build_creation(build_manifest("batch/v1", "Job", name, **build_job_spec(name, script)))

    async def complete_a_job():
        await driver.assert_verdict(
            "healthy", build_job_creation("migrate", "echo done"), containing="completed"
        )
        await driver.assert_verdict("healthy", driver.build_deletion("job", "migrate"), containing="deleted")

    async def ignore_an_error_in_a_job():
        edit = build_job_creation("backup", 'echo "ERROR upload failed: connection refused"')
        await driver.assert_verdict("unverified", edit, containing="upload failed")

    async def fail_a_job_after_the_stable_period():
        edit = build_job_creation("import", 'sleep 7; echo "fatal: bad row"; exit 1')
        await driver.assert_verdict("unhealthy", edit, containing="bad row")

    async def correct_a_cron_job_by_its_first_run():
        template = {"spec": build_job_spec("report", "true")}
        cron_job = await kube.apply(
            build_manifest("batch/v1", "CronJob", "report", schedule="0 0 29 2 *", jobTemplate=template)
        )
        patch = {"spec": {"jobTemplate": {"spec": build_job_spec("report", "exit 1")}}}
        change = await driver.assert_verdict(
            "unverified", driver.build_patch("cj", "report", patch), containing="No Job"
        )
        job = build_manifest("batch/v1", "Job", "report-1", **build_job_spec("report", "exit 1"))
        owner = {
            "apiVersion": "batch/v1",
            "kind": "CronJob",
            "name": "report",
            "uid": cron_job["metadata"]["uid"],
        }
        job["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        await kube.apply(job)
        await driver.wait_for_change(change, lambda current: current.status == "unhealthy", timeout=60)
        await driver.assert_verdict(
            "healthy", driver.build_patch("cj", "report", {"spec": {"suspend": True}})
        )

    await run_cases(
        complete_a_job,
        ignore_an_error_in_a_job,
        fail_a_job_after_the_stable_period,
        correct_a_cron_job_by_its_first_run,
    )


async def test_services_and_ingresses(driver, kube, run_cases):
    async def deploy_server(name, target_port=8080):
        await asyncio.gather(
            kube.deploy(name, script=SERVER_SCRIPT), kube.apply(build_service(name, target_port))
        )

    def build_port_patch(name, target_port):
        return driver.build_patch("svc", name, {"spec": {"ports": [{"port": 80, "targetPort": target_port}]}})

    async def break_and_repair_a_selector():
        await deploy_server("web")
        for status, label in (("unhealthy", "wbe"), ("healthy", "web")):
            await driver.assert_verdict(
                status, driver.build_patch("svc", "web", {"spec": {"selector": {"app": label}}})
            )

    async def repair_and_break_a_target_port():
        await deploy_server("api", 9090)
        await driver.assert_verdict("healthy", build_port_patch("api", 8080))
        await driver.assert_verdict("unhealthy", build_port_patch("api", 7070), containing="7070")

    async def target_a_port_with_no_evidence():
        await asyncio.gather(kube.deploy("silent"), kube.apply(build_service("silent")))
        await driver.assert_verdict("unverified", build_port_patch("silent", 7070), containing="7070")

    async def switch_to_failing_pods():
        script = f"httpd -p 8080; {build_logging_script('ERROR template is missing')}"
        await asyncio.gather(deploy_server("stable"), kube.deploy("canary", script=script))
        edit = driver.build_patch("svc", "stable", {"spec": {"selector": {"app": "canary"}}})
        await driver.assert_verdict("unhealthy", edit, containing="template is missing")

    async def relabel_the_pods_of_a_service():
        await deploy_server("cart")
        await kube.patch("service", "cart", {"spec": {"selector": {"tier": "front"}}})
        for status, tier in (("healthy", "front"), ("unhealthy", "back")):
            patch = {"spec": {"template": {"metadata": {"labels": {"tier": tier}}}}}
            await driver.assert_verdict(status, driver.build_patch("deploy", "cart", patch))

    async def route_an_ingress():
        def build_spec(service_name, port=80):
            return {"defaultBackend": {"service": {"name": service_name, "port": {"number": port}}}}

        await asyncio.gather(deploy_server("blue"), deploy_server("green"))
        ingress = build_manifest("networking.k8s.io/v1", "Ingress", "shop", **build_spec("blue"))
        change = await driver.assert_verdict(
            "unverified", driver.build_creation(ingress), containing="address"
        )
        status = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}
        await kube.patch("ingress", "shop", status, subresource="status")
        await driver.wait_for_change(change, lambda current: current.status == "healthy", timeout=60)
        edit = driver.build_patch("ingress", "shop", {"spec": build_spec("green", 81)})
        await driver.assert_verdict("unhealthy", edit, containing="port 81")

    await run_cases(
        break_and_repair_a_selector,
        repair_and_break_a_target_port,
        target_a_port_with_no_evidence,
        switch_to_failing_pods,
        relabel_the_pods_of_a_service,
        route_an_ingress,
    )


async def test_config_maps_and_autoscalers(driver, kube, run_cases):
    async def deploy_consumer(name, mode, **options):
        await kube.apply(build_config_map(name, MODE=mode))
        await kube.deploy(
            name, script=CHECK_MODE_SCRIPT, envFrom=[{"configMapRef": {"name": name}}], **options
        )

    def build_mode_patch(name, mode):
        return driver.build_patch("configmap", name, {"data": {"MODE": mode}})

    async def edit_and_restart():
        await deploy_consumer("orders", "safe")
        restart = driver.build_container_patch("orders", image="lab.test/app:1.1")
        await driver.assert_verdict("healthy", build_mode_patch("orders", "fast"), restart)

    async def repair_a_crash_loop():
        await deploy_consumer("payments", "broken", wait=False)
        await wait_for_pod_status(kube, "payments", "CrashLoopBackOff")
        await driver.assert_verdict("healthy", build_mode_patch("payments", "safe"))

    async def create_an_unused_config_map():
        edit = driver.build_creation(build_config_map("unused", MODE="safe"))
        await driver.assert_verdict("unverified", edit, containing="No running pod")

    async def scale_a_missing_target():
        edit = driver.build_creation(build_autoscaler("absent"))
        await driver.assert_verdict("unhealthy", edit, containing="was not found")

    await run_cases(
        edit_and_restart, repair_a_crash_loop, create_an_unused_config_map, scale_a_missing_target
    )


async def test_ready_pods_and_a_zero_exit_code_are_not_always_evidence(driver, kube, run_cases):
    failing_probe = {"exec": {"command": ["false"]}, "periodSeconds": 1, "failureThreshold": 1}

    async def add_a_liveness_probe_that_fails_after_the_stable_period():
        await kube.deploy("late")
        edit = driver.build_container_patch("late", livenessProbe=failing_probe | {"initialDelaySeconds": 9})
        await driver.assert_verdict("unhealthy", edit)

    async def remove_a_failing_readiness_probe():
        await kube.deploy("deaf", readinessProbe=failing_probe, wait=False)
        await eventually(lambda: kube.list("pods", {"app": "deaf"}))
        edit = driver.build_container_patch("deaf", readinessProbe=None)
        await driver.assert_verdict("unverified", edit, containing="lost its readiness probe")

    async def create_a_job_whose_batches_all_fail():
        script = "for i in 1 2 3 4 5; do echo ERROR batch $i: connection refused; done; echo finished"
        template = build_pod_template("import", script, restartPolicy="Never")
        edit = driver.build_creation(build_manifest("batch/v1", "Job", "import", template=template))
        await driver.assert_verdict("unverified", edit, containing="connection refused")

    await run_cases(
        add_a_liveness_probe_that_fails_after_the_stable_period,
        remove_a_failing_readiness_probe,
        create_a_job_whose_batches_all_fail,
    )
