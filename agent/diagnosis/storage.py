"""Claims that do not bind, and volumes that do not mount."""

import asyncio
import re

from agent.cluster.objects import Object, dig, label_of, name_of, selector_text
from agent.cluster.quantities import quantity
from agent.diagnosis import configuration
from agent.diagnosis.case import Case, age_of, condition_line, event_line, event_lines, volume_config_maps
from agent.diagnosis.inquiry import Inquiry, namespace_of
from agent.diagnosis.labels import labels_of, listed, nearest, pairs, selects
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

_PROVISIONING_SECONDS = 60


def claim_names(pod: Object) -> list[str]:
    volumes = pod["spec"].get("volumes", [])
    names = [dig(volume, "persistentVolumeClaim", "claimName") for volume in volumes]
    return [*filter(None, names), *(f"{name_of(pod)}-{v['name']}" for v in volumes if "ephemeral" in v)]


async def claims_of(case: Case, pod: Object) -> list[Fault]:
    if (claims := await case.inquiry.list("persistentvolumeclaims", case.namespace)) is None:
        return []
    by_name = {name_of(claim): claim for claim in claims}
    faults = []
    for name in claim_names(pod):
        if name in by_name:
            faults += (await case.inquiry.examine(by_name[name], 0)).faults
            continue
        cause = t(
            "The pod needs {kind} `{name}`, which does not exist in namespace {namespace}.",
            kind="PersistentVolumeClaim",
            name=name,
            namespace=case.namespace,
        )
        similar = (
            [t("A similar name exists: {name}", name=meant)] if (meant := nearest(name, by_name)) else []
        )
        faults.append(
            Fault(
                "claim-missing",
                case.label,
                cause,
                similar,
                t("Create it in this namespace, or correct the name."),
            )
        )
    return faults


async def node_ties(case: Case, pod: Object) -> list[str]:
    """The nodes or zones to which the pod's volumes are bound."""
    lines = []
    for claim in await case.inquiry.list("persistentvolumeclaims", case.namespace) or []:
        if name_of(claim) in claim_names(pod) and (name := claim["spec"].get("volumeName")):
            volume = await case.inquiry.find("persistentvolumes", name)
            terms = dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms", default=[])
            lines += [f"persistentvolume/{name}: nodeAffinity {selector_text(term)}" for term in terms]
    return lines


async def examine_claim(inquiry: Inquiry, claim: Object, depth: int) -> Verdict:
    phase, spec, label = dig(claim, "status", "phase", default="Pending"), claim["spec"], label_of(claim)
    size = dig(spec, "resources", "requests", "storage")
    verdict = Verdict(f"{phase}, {size}, {listed(spec.get('accessModes', []))}")
    if phase == "Pending":
        verdict.faults.append(await _unbound(inquiry, claim))
    elif phase == "Lost":
        cause = t(
            "Claim `{name}` has lost its volume `{volume}`.",
            name=name_of(claim),
            volume=spec.get("volumeName"),
        )
        verdict.faults.append(
            Fault(
                "claim-lost", label, cause, [], t("Restore the volume, or recreate the claim from a backup.")
            )
        )
    elif (actual := dig(claim, "status", "capacity", "storage")) != size and (
        warnings := [e for e in await inquiry.events(claim) if re.search("Resiz|Expand", e.get("reason", ""))]
    ):
        cause = t(
            "Claim `{name}` asks for {size} but still has {actual}: the resize has not finished.",
            name=name_of(claim),
            size=size,
            actual=actual,
        )
        evidence = [
            *map(condition_line, dig(claim, "status", "conditions", default=[])),
            *event_lines(warnings),
        ]
        verdict.faults.append(Fault("claim-resizing", label, cause, evidence, rank=Rank.ASIDE))
    return verdict


async def _unbound(inquiry: Inquiry, claim: Object) -> Fault:
    classes, events = await asyncio.gather(inquiry.list("storageclasses"), inquiry.events(claim))
    spec, name = claim["spec"], name_of(claim)
    wanted, size = spec.get("storageClassName"), dig(spec, "resources", "requests", "storage")
    asks = [
        size,
        *spec.get("accessModes", []),
        selector_text(spec.get("selector") or {}),
        f"storageClassName={wanted or '-'}",
    ]
    evidence = [*event_lines(events), t("The claim asks for: {asks}", asks=listed(filter(None, asks)))]
    fault = Fault(
        "claim-unbound", label_of(claim), t("Claim `{name}` is not bound to a volume.", name=name), evidence
    )
    known = {name_of(entry): entry for entry in classes or []}
    provisioner = dig(known.get(wanted), "provisioner")
    reasons = {event.get("reason") for event in events}
    if volume := spec.get("volumeName"):
        fault.cause += " " + t(
            "It names volume `{name}`, which is missing, taken or does not fit.", name=volume
        )
    elif wanted and classes is not None and not provisioner:
        fault.code = "storage-class-missing"
        fault.cause += " " + t("Its storage class `{name}` does not exist.", name=wanted)
        fault.evidence.append(t("The cluster's storage classes are: {names}", names=listed(known)))
        fault.advice = t("Create that class, or recreate the claim with one that exists.")
    elif not wanted:
        fault.cause += " " + t(
            "It has no storage class, no default class applies, and no existing volume fits."
        )
        fault.advice = t("Recreate the claim with a storage class, or create a matching volume.")
    elif dig(known.get(wanted), "volumeBindingMode") == "WaitForFirstConsumer" and not await users_of(
        inquiry, claim
    ):
        fault.cause += " " + t(
            "Its class binds when a pod first uses it (WaitForFirstConsumer), and none does yet."
        )
        fault.rank = Rank.PAST
    elif provisioner == "kubernetes.io/no-provisioner":
        fault.cause += " " + t(
            "Class `{name}` has no provisioner, and no existing volume fits the claim.", name=wanted
        )
    elif provisioner:
        fault.cause += " " + t(
            "Provisioner `{provisioner}` of class `{name}` has not created one.",
            provisioner=provisioner,
            name=wanted,
        )
        fault.advice = t("Check that the provisioner is installed and running.")
        at_work = "Provisioning" in reasons and "ProvisioningFailed" not in reasons
        fault.rank = Rank.PENDING if at_work and age_of(claim) < _PROVISIONING_SECONDS else Rank.CAUSE
    if (
        fault.current
        and reasons & {"WaitForFirstConsumer", "WaitForPodScheduled"}
        and "ProvisioningFailed" not in reasons
    ):
        fault.rank = Rank.SYMPTOM  # It may only be waiting for a pod that something else holds back.
    if inquiry.cluster.scope.everything:
        volumes = await _candidates(inquiry, claim)
        fault.evidence += map(_described, volumes)
        if volumes and fault.current and (misfit := _misfit(claim, volumes[0])):
            fault.cause = f"{t('Claim `{name}` is not bound to a volume.', name=name)} {misfit}"
    return fault


async def users_of(inquiry: Inquiry, claim: Object) -> list[Object]:
    pods, _ = await inquiry.sample("pods", namespace_of(claim))
    return [pod for pod in pods if name_of(claim) in claim_names(pod)]


async def _candidates(inquiry: Inquiry, claim: Object) -> list[Object]:
    """The volumes that the claim might have been meant for, to compare with what it asks."""
    volumes, _ = await inquiry.sample("persistentvolumes")
    asked = claim["spec"]
    named = [volume for volume in volumes if name_of(volume) == asked.get("volumeName")]
    alike = [v for v in volumes if v["spec"].get("storageClassName", "") == asked.get("storageClassName", "")]
    return (named or [volume for volume in alike if dig(volume, "status", "phase") != "Bound"])[:2]


def _described(volume: Object) -> str:
    spec, holder = volume["spec"], dig(volume, "spec", "claimRef", "name")
    facts = [
        dig(volume, "status", "phase"),
        dig(spec, "capacity", "storage"),
        *spec.get("accessModes", []),
        holder and f"claimRef={holder}",
    ]
    return f"{label_of(volume)}: {listed(filter(None, facts))}"


def _misfit(claim: Object, volume: Object) -> str:
    asked, offered = claim["spec"], volume["spec"]
    holder = offered.get("claimRef", {})
    if holder and holder.get("uid", claim["metadata"]["uid"]) != claim["metadata"]["uid"]:
        return t(
            "Volume `{name}` is {phase}: its claimRef still names another or an earlier claim, `{claim}`.",
            name=name_of(volume),
            phase=dig(volume, "status", "phase"),
            claim=holder.get("name"),
        )
    size, capacity = dig(asked, "resources", "requests", "storage"), dig(offered, "capacity", "storage")
    differences = [
        (listed(asked["accessModes"]), listed(offered["accessModes"]))
        if not set(asked["accessModes"]) <= set(offered["accessModes"])
        else None,
        (size, capacity) if quantity(size) > quantity(capacity) else None,
        None
        if selects(asked.get("selector") or {}, labels_of(volume))
        else (selector_text(asked["selector"]), pairs(labels_of(volume)) or "-"),
        *(
            (f"{key}={asked.get(key, '')}", f"{key}={offered.get(key, '')}")
            for key in ("volumeMode", "storageClassName")
            if asked.get(key, "") != offered.get(key, "")
        ),
    ]
    if not (first := next(filter(None, differences), None)):
        return ""
    return t(
        "It asks for {asked}, but volume `{name}` has {offered}.",
        asked=first[0],
        name=name_of(volume),
        offered=first[1],
    )


async def mount_failure(case: Case, pod: Object, events: list[Object]) -> Fault | None:
    failures = [
        e for e in events if e.get("reason") in ("FailedMount", "FailedAttachVolume", "FailedMapVolume")
    ]
    # The kubelet's summary of a timeout says less than the failure before it.
    failures.sort(key=lambda event: "timed out waiting" in event.get("message", ""))
    if not failures or ("failed to sync" in (said := failures[0].get("message", "")) and age_of(pod) < 60):
        return None
    if fault := await configuration.missing_object(case, said):
        return fault
    named = re.search(r'volume "([^"]+)"', said)
    volume: Object = next((v for v in pod["spec"].get("volumes", []) if named and v["name"] == named[1]), {})
    if key := re.search(r"non-existent (config|secret) key: (\S+)", said):
        if key[1] == "config":
            name = next((source["name"] for source in volume_config_maps(volume)), "?")
            return configuration.missing_key(case, "ConfigMap", name, key[2], said)
        return configuration.missing_key(
            case, "Secret", dig(volume, "secret", "secretName", default="?"), key[2], said
        )
    evidence = [event_line(failures[0])]
    if "Multi-Attach" in said:
        cause = t("The pod's volume can be attached to one node at a time, and another node still has it.")
        return Fault(
            "volume-in-use",
            case.label,
            cause,
            evidence,
            t("Stop the pod that holds it. With such a volume, use the Recreate strategy."),
        )
    if host_path := volume.get("hostPath"):
        cause = t(
            "hostPath `{path}` does not exist on the node, or is not of type {type}.",
            path=host_path["path"],
            type=host_path.get("type"),
        )
        return Fault(
            "host-path", case.label, cause, evidence, t("Create the path on the node, or correct the volume.")
        )
    return Fault(
        "mount-failed",
        case.label,
        t("Volume `{name}` cannot be mounted.", name=named[1] if named else "?"),
        evidence,
    )
