"""Services that send traffic to a port where nothing listens."""

from agent.cluster.objects import Object, label_of, name_of
from agent.cluster.workloads import containers
from agent.diagnosis import fixes
from agent.diagnosis.case import Case, is_ready
from agent.diagnosis.labels import listed
from agent.diagnosis.ports import listening, port_list, port_number, probed_ports
from agent.diagnosis.verdict import Fault
from agent.i18n import t


def check(case: Case, service: Object) -> list[Fault]:
    members, name = containers(case.live_spec), name_of(service)
    ports = listening(case, members, case.logs)
    proven = probed_ports(members) if any(map(is_ready, case.active)) else set()
    entries = service["spec"].get("ports", [])
    targets = [port_number(entry.get("targetPort"), members) for entry in entries]
    faults = []
    for index, (entry, target) in enumerate(zip(entries, targets, strict=True)):
        fault = Fault(
            "target-port",
            label_of(service),
            "",
            advice=t("Send the Service's traffic to the port that the program listens on."),
        )
        protocol = entry.get("protocol", "TCP")
        spoken = {
            p.get("protocol", "TCP")
            for c in members
            for p in c.get("ports", [])
            if p["containerPort"] == target
        }
        right: dict[int, str] = {}
        if target is None:
            fault.cause = t(
                "Service `{name}` has targetPort `{port}`, but no container port has that name. The pods "
                "have: {ports}",
                name=name,
                port=entry["targetPort"],
                ports=listed(port_list(members)),
            )
            right = ports.known or ports.declared
        elif spoken and protocol not in spoken and targets.count(target) == 1:
            fault.code = "service-protocol"
            fault.cause = t(
                "Service `{name}` uses protocol {protocol} for port {port}, but the container uses {other}.",
                name=name,
                protocol=protocol,
                port=target,
                other=listed(spoken),
            )
        elif target in proven:
            continue
        elif target in ports.loopback:
            fault.code, fault.advice = "listens-on-localhost", t("Make it listen on 0.0.0.0.")
            fault.subject, fault.evidence = case.label, [ports.loopback[target]]
            fault.cause = t(
                "The program listens on localhost (127.0.0.1) only, so port {port} is closed at the pod's "
                "IP.",
                port=target,
            )
        elif right := {port: why for port, why in ports.instead_of(target).items() if port not in targets}:
            if target in ports.declared and (len(ports.declared) > 1 or not ports.announced):
                continue  # A program need not announce every port that it opens.
            fault.cause = t(
                "Service `{name}` forwards to targetPort {port}, but the pods listen on {right}.",
                name=name,
                port=target,
                right=listed(right),
            )
            fault.evidence = [
                *right.values(),
                *(why for port, why in ports.configured.items() if port in right),
            ][:3]
        else:
            continue
        if len(right) == 1:
            path, port = f"/spec/ports/{index}", next(iter(right))
            steps = [
                {"op": "test", "path": f"{path}/port", "value": entry["port"]},
                {"op": "replace", "path": f"{path}/targetPort", "value": port},
            ]
            fault.fix = fixes.patch(
                t("Set {field} to {value}", field="targetPort", value=port), service, steps
            )
        faults.append(fault)
    return faults
