{{/* The bot's settings file: the values of the same names, and the runbooks that the chart mounts. */}}
{{- define "kubehand.settings" -}}
{{- $settings := pick .Values "access" "clusterName" "language" "changes" "model" "budget" "limits" "impersonation"
  "knowledge" "incidents" "prometheus" "mcp" "api" "retention" | deepCopy -}}
{{- $sources := .Values.knowledge.sources | default list -}}
{{- if kindIs "string" $sources -}}
  {{- $sources = list $sources -}}
{{- end -}}
{{- range .Values.runbooks.configMaps -}}
  {{- $sources = append $sources (set (pick . "url" "channels") "path" (print "/runbooks/" .name)) -}}
{{- end -}}
{{- with .Values.runbooks.git -}}
  {{- if .repo -}}
    {{- $sources = append $sources (set (pick . "url" "channels") "path" (print "/git/current/" .folder | clean)) -}}
  {{- end -}}
{{- end -}}
{{- $_ := set $settings.knowledge "sources" $sources -}}
{{- toYaml $settings -}}
{{- end -}}

{{/* JSON: the variables without which the pod must not start, and what needs each. */}}
{{- define "kubehand.neededSecrets" -}}
{{- $needed := dict -}}
{{- if .Values.postgresql.enabled -}}
  {{- $_ := set $needed "KUBEHAND_DATABASE_URL" "postgresql.enabled" -}}
  {{- $_ := set $needed "KUBEHAND_ENCRYPTION_KEY" "postgresql.enabled" -}}
{{- end -}}
{{- if .Values.alertmanager.enabled -}}
  {{- $_ := set $needed "KUBEHAND_ALERTMANAGER_TOKEN" "alertmanager.enabled" -}}
{{- end -}}
{{- range .Values.api.tokens -}}
  {{- $_ := set $needed (.secretEnv | default "") "api.tokens" -}}
{{- end -}}
{{- range .Values.mcp -}}
  {{- range concat (list (.tokenEnv | default "")) (values (.secretHeaders | default dict)) (values (.secretEnv | default dict)) -}}
    {{- $_ := set $needed . "mcp" -}}
  {{- end -}}
{{- end -}}
{{- unset $needed "" | toJson -}}
{{- end -}}

{{/* Each secret variable's source. Naming a needed key makes the kubelet wait for it, as envFrom would not. */}}
{{- define "kubehand.secretEnv" -}}
{{- $refs := deepCopy .Values.secretRefs -}}
{{- range $name, $value := .Values.secrets -}}
  {{- if $value -}}
    {{- $_ := set $refs $name (dict "name" (print (include "kubehand.name" $) "-env") "key" $name) -}}
  {{- end -}}
{{- end -}}
{{- range $name, $reason := include "kubehand.neededSecrets" . | fromJson -}}
  {{- if not (regexMatch "^[A-Z_][A-Z0-9_]*$" $name) -}}
    {{- fail (printf "%s: give the name of a variable, such as CI_TOKEN, and put its value in a Secret." $reason) -}}
  {{- end -}}
  {{- if not (hasKey $refs $name) -}}
    {{- $secret := required (printf "%s needs %s. Put it in existingSecret, secretRefs or secrets." $reason $name) $.Values.existingSecret -}}
    {{- $_ := set $refs $name (dict "name" $secret "key" $name) -}}
  {{- end -}}
{{- end -}}
{{- range $name, $ref := $refs }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef: {name: {{ quote $ref.name }}, key: {{ $ref.key | default $name | quote }}}
{{- end -}}
{{- end -}}

{{/* How any container reaches the outside. */}}
{{- define "kubehand.networkEnv" -}}
{{- with .Values.proxy.url }}
- {name: HTTPS_PROXY, value: {{ quote . }}}
- {name: HTTP_PROXY, value: {{ quote . }}}
{{- end }}
- name: NO_PROXY
  value: {{ concat (list "localhost" "127.0.0.1" "$(KUBERNETES_SERVICE_HOST)" ".svc" ".cluster.local") .Values.proxy.noProxy | join "," | quote }}
{{- if .Values.privateCA.configMap }}
{{- range list "SSL_CERT_FILE" "REQUESTS_CA_BUNDLE" "GIT_SSL_CAINFO" }}
- {name: {{ . }}, value: /etc/trust/bundle.pem}
{{- end }}
{{- end }}
{{- end -}}
