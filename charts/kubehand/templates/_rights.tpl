{{/* What the access rules and the writable kinds mean for RBAC and the admission policy. */}}

{{/* Turns a list of names and patterns, as the bot matches them, into one regular expression. */}}
{{- define "kubehand.globs" -}}
^({{ join "|" . | replace "." "[.]" | replace "*" ".*" | replace "?" "." | replace "[!" "[^" }})$
{{- end -}}

{{/* The regular expression of the namespaces in which nothing may be changed, as `ChangeSettings.is_protected`. */}}
{{- define "kubehand.protected" -}}
{{- $always := list "kube-system" "kube-public" "kube-node-lease" "openshift" "openshift-*" .Release.Namespace -}}
{{- include "kubehand.globs" (concat $always (.Values.changes.protectedNamespaces | default list)) -}}
{{- end -}}

{{/* JSON: the namespaces and patterns to `read`, and those to `write`. */}}
{{- define "kubehand.namespaces" -}}
{{- $read := list -}}
{{- $write := list -}}
{{- $protected := include "kubehand.protected" . -}}
{{- $listed := include "kubehand.globs" (.Values.changes.protectedNamespaces | default list) -}}
{{- range $rule := .Values.access -}}
  {{- range $given := toStrings $rule.namespaces -}}
    {{- $name := trim $given -}}
    {{- $read = append $read $name -}}
    {{- if and $rule.approvers (eq $name $.Release.Namespace) (not (regexMatch $listed $name)) -}}
      {{- fail (printf "access: %s is the bot's own namespace, where an approved workload could mount its tokens. Install the bot in a namespace of its own, or name %s only in a rule without approvers." $name $name) -}}
    {{- end -}}
    {{- if and $rule.approvers (not (regexMatch $protected $name)) -}}
      {{- $write = append $write $name -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- dict "read" (uniq $read) "write" (uniq $write) | toJson -}}
{{- end -}}

{{/* Takes kinds, as plural.group, and verbs. Gives one rule for each group. */}}
{{- define "kubehand.rules" -}}
{{- $groups := dict -}}
{{- range uniq (first .) -}}
  {{- $parts := splitList "." . -}}
  {{- $group := rest $parts | join "." -}}
  {{- $_ := set $groups $group (append (get $groups $group | default list) (first $parts)) -}}
{{- end -}}
{{- range $group, $resources := $groups }}
- apiGroups: [{{ quote $group }}]
  resources: {{ toJson $resources }}
  {{- toYaml (last $) | nindent 2 }}
{{- end -}}
{{- end -}}

{{- define "kubehand.readRules" -}}
{{- $kinds := list
  "pods" "services" "endpoints" "events" "configmaps" "persistentvolumeclaims" "resourcequotas" "limitranges"
  "replicationcontrollers" "serviceaccounts"
  "deployments.apps" "statefulsets.apps" "daemonsets.apps" "replicasets.apps" "controllerrevisions.apps"
  "jobs.batch" "cronjobs.batch" "horizontalpodautoscalers.autoscaling" "poddisruptionbudgets.policy"
  "ingresses.networking.k8s.io" "networkpolicies.networking.k8s.io" "endpointslices.discovery.k8s.io"
  "pods.metrics.k8s.io" -}}
{{- $kinds = concat $kinds .Values.changes.writable .Values.changes.deletable .Values.rbac.extraRead -}}
{{- include "kubehand.rules" (list $kinds (dict "verbs" (list "get" "list" "watch"))) -}}
{{/* In a Role, `namespaces` is the Role's own namespace. */}}
{{- include "kubehand.rules" (list (list "pods/log" "namespaces") (dict "verbs" (list "get"))) -}}
{{- end -}}

{{/* A dry run needs the same verb as the write, so these stay when people write as themselves. */}}
{{- define "kubehand.writeRules" -}}
{{- include "kubehand.rules" (list .Values.changes.writable (dict "verbs" (list "create" "patch"))) -}}
{{- include "kubehand.rules" (list (without .Values.changes.deletable "pods") (dict "verbs" (list "delete"))) -}}
{{- /* For the undo of a creation. The admission policy limits it to objects that the bot created. */ -}}
{{- if .Values.admissionPolicy.enabled -}}
  {{- $created := without .Values.changes.writable "pods" "persistentvolumeclaims" -}}
  {{- include "kubehand.rules" (list $created (dict "verbs" (list "delete"))) -}}
{{- end -}}
{{- /* Pods are evicted. Without `delete`, the account cannot bypass a PodDisruptionBudget. */ -}}
{{- if has "pods" .Values.changes.deletable -}}
  {{- include "kubehand.rules" (list (list "pods/eviction") (dict "verbs" (list "create"))) -}}
{{- end -}}
{{- include "kubehand.rules" (list (list "events") (dict "verbs" (list "create"))) -}}
{{- end -}}

{{- define "kubehand.clusterRules" -}}
{{- $kinds := list "nodes" "namespaces" "persistentvolumes" "nodes.metrics.k8s.io" "storageclasses.storage.k8s.io"
  "ingressclasses.networking.k8s.io" "priorityclasses.scheduling.k8s.io" "runtimeclasses.node.k8s.io" -}}
{{- include "kubehand.rules" (list $kinds (dict "verbs" (list "get" "list" "watch"))) -}}
{{- end -}}

{{/* A rule with no resourceNames would allow everyone, so an empty list gives no rule. */}}
{{- define "kubehand.impersonationRules" -}}
{{- $names := dict "users" list "groups" list -}}
{{- range .Values.impersonation.users -}}
  {{- $_ := set $names "users" (append $names.users .user) -}}
  {{- $_ := set $names "groups" (concat $names.groups (toStrings (.groups | default list))) -}}
{{- end -}}
{{- range $kind, $given := $names -}}
  {{- $trimmed := list -}}
  {{- range $given -}}
    {{- if or (not (trim .)) (trim . | lower | hasPrefix "system:") -}}
      {{- fail (printf "impersonation.users: nobody may be mapped to a system: identity or an empty one (%q)." .) -}}
    {{- end -}}
    {{- $trimmed = append $trimmed (trim .) -}}
  {{- end -}}
  {{- with uniq $trimmed -}}
    {{- include "kubehand.rules" (list (list $kind) (dict "verbs" (list "impersonate") "resourceNames" .)) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* A role and its binding. Takes the root, a namespace (empty for the cluster) and rules. */}}
{{- define "kubehand.grant" -}}
{{- $root := index . 0 -}}
{{- $name := include "kubehand.globalName" $root -}}
{{- $namespace := index . 1 -}}
{{- $role := empty $namespace | ternary "ClusterRole" "Role" -}}
{{- range $kind := list $role (print $role "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "kubehand.labels" $root | nindent 4 }}
{{- if eq $kind $role }}
rules: {{- last $ }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ include "kubehand.account" $root }}, namespace: {{ quote $root.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end -}}
