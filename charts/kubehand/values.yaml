# ---- The bot's settings. These keys go into its settings file unchanged.

# Who may use the bot, and where. The bot's RBAC is derived from these rules.
access: []
#  - channels: [C0123456789]
#    namespaces: [shop]
#    approvers: [U0123456789]  # Without approvers, the rule and its Role are read-only.
# Shown on every change card, such as production. The default is a hash of the cluster's CA.
clusterName: ""
language: en
changes:
  # Kinds that may be patched or created, as plural.group.
  writable:
    - deployments.apps
    - statefulsets.apps
    - daemonsets.apps
    - jobs.batch
    - cronjobs.batch
    - services
    - configmaps
    - horizontalpodautoscalers.autoscaling
    - ingresses.networking.k8s.io
  deletable: [pods, jobs.batch]
  # The system namespaces and the release's own are protected too, whatever this lists.
  protectedNamespaces: [kube-*, openshift, openshift-*]
model: {}
budget: {}
limits: {}
impersonation: {}
knowledge: {}
incidents: {}
prometheus: {}
mcp: []
api: {}
retention: {}

# ---- Its environment. Everything is named as the variable is, such as SLACK_BOT_TOKEN.

# A Secret of yours. Each of its keys becomes a variable.
existingSecret: ""
# Variables from other Secrets: {OPENAI_API_KEY: {name: openai, key: api-key}}
secretRefs: {}
# Values for a Secret that the chart makes. Helm keeps them in its release history.
secrets: {}
# Variables that are not secret, such as OPENAI_BASE_URL, QDRANT_URL or FEISHU_MODE.
env: {}

# ---- The pod

image:
  repository: kubehand
  # The default is the chart's appVersion.
  tag: ""
  # sha256:..., which takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
# More than one needs postgresql.enabled.
replicas: 1
resources:
  requests: {cpu: 100m, memory: 320Mi}
  limits: {memory: 768Mi}
# On OpenShift, set the three IDs to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
extraVolumes: []
extraVolumeMounts: []
fullnameOverride: ""

# ---- State

# The volume for SQLite. Uninstalling keeps it.
persistence:
  enabled: true
  size: 2Gi
  storageClass: ""
  existingClaim: ""
  # For a trial with enabled: false. Every restart then loses the audit trail and all waiting changes.
  acceptDataLoss: false
postgresql:
  # Use your own server. The secrets must hold KUBEHAND_DATABASE_URL and KUBEHAND_ENCRYPTION_KEY.
  enabled: false

# ---- Rights

serviceAccount:
  create: true
  name: ""
  annotations: {}
rbac:
  create: true
  # Lets access rules use patterns such as team-* or *, which need rights in every namespace.
  clusterWide: false
  # Read nodes, storage classes and the like, for better diagnoses of scheduling and storage.
  clusterReads: false
  # More kinds to read, as plural.group: [certificates.cert-manager.io, "*.argoproj.io"]
  extraRead: []
admissionPolicy:
  # Has the API server hold the bot's account to the privilege rules. Needs Kubernetes 1.30.
  enabled: true

# ---- Runbooks

runbooks:
  # [{name: shop-runbooks, url: "https://wiki.example.com/shop", channels: [C0123456789]}]
  configMaps: []
  git:
    # An https:// address. Turns the sidecar on.
    repo: ""
    ref: HEAD
    # A folder in the repository.
    folder: ""
    period: 60s
    # Where people read that folder, and the channels that may see it.
    url: ""
    channels: []
    # A git-sync v4 image.
    image: ""
    # A Secret with GITSYNC_USERNAME and GITSYNC_PASSWORD.
    existingSecret: ""
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 256Mi}

# ---- Network

service:
  type: ClusterIP
  port: 8080
  annotations: {}
alertmanager:
  # Accept alerts. The secrets must hold KUBEHAND_ALERTMANAGER_TOKEN.
  enabled: false
  # Pods in this namespace may connect.
  namespace: monitoring
serviceMonitor:
  enabled: false
  # Pods in this namespace may connect.
  prometheusNamespace: monitoring
  interval: 30s
  labels: {}
networkPolicy:
  enabled: true
  # Other peers that may connect, such as an ingress controller or clients of the API.
  from: []
  # Egress rules. With none, egress is open; with some, only they and DNS are allowed.
  egress: []
podDisruptionBudget:
  enabled: true
proxy:
  # A proxy that needs a password goes into the secrets, as HTTPS_PROXY and HTTP_PROXY.
  url: ""
  # Added to localhost, the API server and the cluster's own names.
  noProxy: []
privateCA:
  # A ConfigMap with PEM certificates to trust as well as the public ones.
  configMap: ""
  key: ca.crt
