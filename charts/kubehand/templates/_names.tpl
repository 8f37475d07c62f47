{{- define "kubehand.name" -}}
{{- $name := contains "kubehand" .Release.Name | ternary .Release.Name (printf "%s-kubehand" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, where two installs must not collide. */}}
{{- define "kubehand.globalName" -}}
{{ include "kubehand.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "kubehand.account" -}}
{{ .Values.serviceAccount.name | default (include "kubehand.name" .) }}
{{- end -}}

{{/* The bot refuses to change anything that is part-of kubehand. */}}
{{- define "kubehand.labels" -}}
app.kubernetes.io/name: kubehand
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/part-of: kubehand
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "kubehand.metadata" -}}
name: {{ include "kubehand.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "kubehand.labels" . | nindent 2 }}
{{- end -}}

{{/* Takes the root and a component. */}}
{{- define "kubehand.selector" -}}
app.kubernetes.io/name: kubehand
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "kubehand.image" -}}
{{- with .Values.image -}}
image: {{ .digest | empty | ternary (print .repository ":" (.tag | default $.Chart.AppVersion)) (print .repository "@" .digest) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end -}}
{{- end -}}

{{/* What the bot's pod and the test's have in common. */}}
{{- define "kubehand.podBasics" -}}
automountServiceAccountToken: false
# A Service called kubehand would otherwise set KUBEHAND_PORT.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "kubehand.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "kubehand.briefResources" -}}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 64Mi}
{{- end -}}
