"""Images that cannot be pulled."""

import re

from agent.cluster.workloads import containers
from agent.diagnosis.case import Patient, event_lines
from agent.diagnosis.labels import listed
from agent.diagnosis.verdict import Fault
from agent.i18n import t

_PULLING = (
    "ErrImagePull",
    "ImagePullBackOff",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
)


def check(patient: Patient) -> Fault | None:
    reason, image = patient.waiting.get("reason"), patient.container.get("image", "")
    said = patient.waiting.get("message", "")

    def fault(code: str, cause: str, advice: str, *more: str) -> Fault:
        if len(containers(patient.pod["spec"])) > 1:
            cause = f"{patient.title}: {cause}"
        return Fault(code, patient.case.label, cause, [f"{reason}: {said}", *more], advice)

    if reason == "InvalidImageName":
        cause = t("`{image}` is not a valid image name.", image=image)
        return fault(
            "image-invalid",
            cause,
            t("Use a lowercase name with one tag, and no spaces or unfilled placeholders."),
        )
    if reason == "ErrImageNeverPull":
        cause = t("Image `{image}` is not on the node, and imagePullPolicy is Never.", image=image)
        return fault(
            "image-never-pulled",
            cause,
            t("Load the image onto the node, or set imagePullPolicy to IfNotPresent."),
        )
    if reason not in _PULLING:
        return None
    said = next(
        (e["message"] for e in patient.own_events("Failed") if "to pull" in e.get("message", "")), said
    )
    answer = said.replace(image, "").lower()
    secrets = [entry.get("name") for entry in patient.pod["spec"].get("imagePullSecrets", [])]
    if lost := event_lines(
        [e for e in patient.events if e.get("reason") == "FailedToRetrieveImagePullSecret"]
    ):
        cause = t(
            "Image `{image}` cannot be pulled, and a pull Secret that the pod names ({names}) does not "
            "exist.",
            image=image,
            names=listed(secrets),
        )
        return fault(
            "image-pull-secret-missing",
            cause,
            t("Create the pull Secret in this namespace, and check the image's name."),
            *lost,
        )
    more = [f"imagePullPolicy: {patient.container.get('imagePullPolicy')}"]
    if re.search(r"toomanyrequests|too many requests|rate limit|qps exceeded", answer):
        cause = t("The registry is rate-limiting pulls of `{image}`.", image=image)
        return fault("image-rate-limited", cause, t("Pull with credentials, or from a mirror."))
    if re.search(r"unauthorized|denied|forbidden|authoriz|authentication|no basic auth", answer):
        cause = t(
            "The registry refuses access to `{image}`: the credentials are missing or wrong, or there is "
            "no such repository.",
            image=image,
        )
        advice = t(
            "Check the repository's name and the pod's imagePullSecrets, which are: {names}",
            names=listed(secrets),
        )
        return fault("image-unauthorized", cause, advice)
    if re.search(r"no match for platform|no matching manifest", answer):
        cause = t("Image `{image}` is not built for the node's CPU architecture.", image=image)
        return fault(
            "image-platform", cause, t("Publish the image for that architecture, or run it on other nodes.")
        )
    if re.search(
        r"dial tcp|no such host|timeout|connection re|x509|tls:|unreachable|http response to https", answer
    ):
        cause = t("The node cannot reach the registry of `{image}`.", image=image)
        return fault(
            "image-registry-unreachable",
            cause,
            t("Check the registry's host name, its certificate, and the node's DNS and network."),
            *more,
        )
    if re.search(r"not ?found|manifest unknown|does not exist", answer):
        cause = t("Image `{image}` was not found: the registry has no such tag or repository.", image=image)
        more = more if patient.container.get("imagePullPolicy") == "Always" else []
        return fault("image-missing", cause, t("Correct the image's name or tag, or push the image."), *more)
    return fault("image-pull-failed", t("Image `{image}` cannot be pulled.", image=image), "", *more)
