"""A colleague with kubectl: sets a cluster up and looks at it, without the product's own client."""

import base64
import copy
import secrets
import ssl
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import yaml

from bot.sandbox.api import APPLY, FAILURES, MERGE, STRATEGIC, Api, ApiError, group_path, is_rolled_out
from tests.support.waiting import eventually

MANAGER = "kubectl"


def _current(kubeconfig):
    """The cluster and user of the current context, with the files that they name read in."""
    config = yaml.safe_load(kubeconfig.read_text())

    def named(kind, name):
        entry = next(item[kind] for item in config[f"{kind}s"] if item["name"] == name)
        for key in {"certificate-authority", "client-certificate", "client-key"} & entry.keys():
            content = (kubeconfig.parent / entry.pop(key)).read_bytes()
            entry[f"{key}-data"] = base64.b64encode(content).decode()
        return entry

    context = named("context", config["current-context"])
    return config["current-context"], named("cluster", context["cluster"]), named("user", context["user"])


def _tls(cluster, user, folder):
    authority = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
    tls = ssl.create_default_context(cadata=authority or None)
    if "client-certificate-data" in user:
        parts = [base64.b64decode(user[key]) for key in ("client-certificate-data", "client-key-data")]
        (folder / "client.pem").write_bytes(b"\n".join(parts))
        tls.load_cert_chain(folder / "client.pem")
    return tls


class Kube:
    """Bound to one namespace. A kind is any name that kubectl takes: `Deployment`, `pods`, `cm`."""

    def __init__(self, api, context, cluster, folder):
        self.api = api
        self.namespace = "default"
        self._context, self._cluster, self._folder = context, cluster, folder
        self._resources = {}
        self._namespaces = []

    @classmethod
    @asynccontextmanager
    async def connect(cls, kubeconfig):
        """For fixtures of a wider scope than `kube`. On exit, deletes what `new_namespace` made."""
        context, cluster, user = _current(Path(kubeconfig))
        with tempfile.TemporaryDirectory(prefix="kubehand-admin-") as folder:
            api = Api(cluster["server"], _tls(cluster, user, Path(folder)), user.get("token"))
            kube = cls(api, context, cluster, Path(folder))
            try:
                yield kube
            finally:
                for name in kube._namespaces:
                    with suppress(*FAILURES):
                        await api.text("DELETE", f"/api/v1/namespaces/{name}")
                await api.close()

    def at(self, namespace):
        other = copy.copy(self)
        other.namespace = namespace
        return other

    async def new_namespace(self, prefix="test"):
        """Create a namespace that is ready for pods, and return its name."""
        name = f"{prefix}-{secrets.token_hex(4)}"
        await self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self._namespaces.append(name)
        await eventually(lambda: self.at(name).get("ServiceAccount", "default"))
        await eventually(lambda: self.at(name).get("ConfigMap", "kube-root-ca.crt"))
        return name

    async def apply(self, manifest, *, manager=MANAGER):
        """Server-side apply an object, a list or YAML. Returns the object, or a list if there are several."""
        if isinstance(manifest, str):
            manifest = [document for document in yaml.safe_load_all(manifest) if document]
        applied = []
        for item in [manifest] if isinstance(manifest, dict) else manifest:
            metadata = item["metadata"]
            there = self.at(metadata.get("namespace", self.namespace))
            path = await there.path(item["kind"], metadata["name"], item["apiVersion"])
            applied.append(
                await self.api.request("PATCH", path, item, APPLY, fieldManager=manager, force="true")
            )
        return applied[0] if len(applied) == 1 else applied

    async def get(self, kind, name):
        return await self.api.find(await self.path(kind, name))

    async def list(self, kind, selector=None):
        if isinstance(selector, dict):
            selector = ",".join(f"{key}={value}" for key, value in selector.items())
        return (await self.api.request("GET", await self.path(kind), labelSelector=selector or ""))["items"]

    async def patch(self, kind, name, patch, *, subresource=None, manager="kubectl-patch"):
        """A strategic patch; a merge patch for custom resources; a JSON patch if it is a list."""
        path = await self.path(kind, f"{name}/{subresource}" if subresource else name)
        media = STRATEGIC if isinstance(patch, dict) else "application/json-patch+json"
        try:
            return await self.api.request("PATCH", path, patch, media, fieldManager=manager)
        except ApiError as error:
            if error.status != 415:
                raise
            return await self.api.request("PATCH", path, patch, MERGE, fieldManager=manager)

    async def delete(self, kind, name):
        await self.api.text("DELETE", await self.path(kind, name), propagationPolicy="Background")

    async def logs(self, pod, **query):
        query = {key: str(value).lower() if value is True else str(value) for key, value in query.items()}
        return await self.api.text("GET", await self.path("Pod", f"{pod}/log"), **query)

    async def deploy(
        self, name, *, image="lab.test/app:1.0", replicas=1, env=None, script=None, wait=True, **fields
    ):
        """A Deployment labelled `app=NAME`, whose one container is called NAME and has `fields`."""
        container = {"name": name, "image": image, "resources": {"requests": {"cpu": "1m", "memory": "4Mi"}}}
        if isinstance(env, dict):
            env = [{"name": key, "value": value} for key, value in env.items()]
        if env:
            container["env"] = env
        if script:
            container["command"] = ["sh", "-c", script]
        labels = {"app": name}
        pod = {"terminationGracePeriodSeconds": 1, "containers": [container | fields]}
        deployment = await self.apply(
            {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {"name": name, "labels": labels},
                "spec": {
                    "replicas": replicas,
                    "selector": {"matchLabels": labels},
                    "template": {"metadata": {"labels": labels}, "spec": pod},
                },
            }
        )
        return await self.rolled_out(name) if wait else deployment

    async def rolled_out(self, name, timeout=90):
        """Wait until every replica of a Deployment is new and available, and return it."""

        async def check():
            deployment = await self.get("Deployment", name)
            assert deployment, f"there is no Deployment {name} in {self.namespace}"
            assert is_rolled_out(deployment), f"{name} has not rolled out: {deployment.get('status')}"
            return deployment

        return await eventually(check, timeout)

    async def kubeconfig_for(self, rules):
        """A kubeconfig for a new ServiceAccount that has a Role with these rules in this namespace."""
        name = f"limited-{secrets.token_hex(3)}"
        rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
        subject = {"kind": "ServiceAccount", "name": name, "namespace": self.namespace}
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name}
        # The server learns of roles through a cache. This harmless rule shows when it has.
        marker = {"apiGroups": ["marker.test"], "resources": ["markers"], "verbs": ["get"]}
        await self.apply(
            [
                {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}},
                {**rbac, "kind": "Role", "rules": [*rules, marker]},
                {**rbac, "kind": "RoleBinding", "subjects": [subject], "roleRef": role},
            ]
        )
        await eventually(lambda: self._may_get_markers(name))
        grant = await self.api.request("POST", await self.path("ServiceAccount", f"{name}/token"), {})
        context = {"cluster": self._context, "user": name, "namespace": self.namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self._context,
            "clusters": [{"name": self._context, "cluster": self._cluster}],
            "users": [{"name": name, "user": {"token": grant["status"]["token"]}}],
            "contexts": [{"name": self._context, "context": context}],
        }
        (self._folder / name).write_text(yaml.safe_dump(config))
        return self._folder / name

    async def _may_get_markers(self, account):
        action = {"namespace": self.namespace, "group": "marker.test", "resource": "markers", "verb": "get"}
        spec = {"user": f"system:serviceaccount:{self.namespace}:{account}", "resourceAttributes": action}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return (await self.api.request("POST", reviews, {"spec": spec}))["status"]["allowed"]

    async def path(self, kind, name=None, api_version=None):
        key = kind.lower(), api_version
        if key not in self._resources:
            # Waits, because a custom resource is served only a moment after its definition is stored.
            self._resources[key] = await eventually(lambda: self._discover(*key), timeout=15)
        root, resource = self._resources[key]
        scope = f"/namespaces/{self.namespace}" if resource["namespaced"] else ""
        return f"{root}{scope}/{resource['name']}" + (f"/{name}" if name else "")

    async def _discover(self, kind, api_version):
        async for version in self._versions(api_version):
            for resource in (await self.api.find(group_path(version)) or {}).get("resources", []):
                names = [resource["kind"].lower(), resource["name"], *resource.get("shortNames", [])]
                if kind in names and "/" not in resource["name"]:
                    return group_path(version), resource
        raise AssertionError(f"the cluster serves no kind {kind}")

    async def _versions(self, only):
        yield only or "v1"
        if not only:
            yield "apps/v1"
            for group in (await self.api.request("GET", "/apis"))["groups"]:
                yield group["preferredVersion"]["groupVersion"]
