"""The `changes:` section of the settings."""

from pydantic import Field

from agent.cluster.scope import Scope
from agent.config import NamespacePattern, ResourceName, Section

SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease", "openshift", "openshift-*")


class ChangeSettings(Section):
    writable: tuple[ResourceName, ...] = (
        "deployments.apps",
        "statefulsets.apps",
        "daemonsets.apps",
        "jobs.batch",
        "cronjobs.batch",
        "services",
        "configmaps",
        "horizontalpodautoscalers.autoscaling",
        "ingresses.networking.k8s.io",
    )
    """Kinds that may be patched or created, as `plural.group`. Secrets, RBAC and cluster-wide kinds never may."""
    deletable: tuple[ResourceName, ...] = ("pods", "jobs.batch")
    """Kinds that may be deleted. With `persistentvolumeclaims`, an edit such as a scale-down may delete claims too."""
    protected_namespaces: tuple[NamespacePattern, ...] = ("kube-*", "openshift", "openshift-*")
    """Namespaces in which nothing may be changed, besides the system namespaces and the bot's own."""
    expire_seconds: float = Field(3600, gt=0)
    """How long a proposal can be approved."""
    rollout_seconds: float = Field(600, gt=0)
    """How long a rollout or a Job may take. It is then unhealthy if a fault is found, and else not verified."""
    settle_seconds: float = Field(30, ge=0)
    """How long a finished rollout must stay up before it is called healthy."""
    follow_up_seconds: float = Field(600, ge=0)
    """How long `kubehand serve` keeps checking after a verdict, in order to correct it. 0 turns that off."""

    def is_protected(self, namespace: str) -> bool:
        return Scope(namespaces=(*SYSTEM_NAMESPACES, *self.protected_namespaces)).allows(namespace)
