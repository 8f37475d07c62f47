{{- /* Renders nothing. Refuses values that would lose data, leak a credential or grant too much. */ -}}
{{- $given := merge dict .Values.secrets .Values.secretRefs }}

{{- if not (or .Values.existingSecret $given .Values.api.tokens) }}
  {{- fail "The bot has no tokens. Put SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or FEISHU_APP_ID and FEISHU_APP_SECRET, in a Secret and name it in existingSecret." }}
{{- end }}

{{- if not .Values.postgresql.enabled }}
  {{- if gt (int .Values.replicas) 1 }}
    {{- fail "Several replicas cannot share SQLite: approvals and the audit trail would be split or corrupted. Set postgresql.enabled=true, or replicas=1." }}
  {{- end }}
  {{- if not (or .Values.persistence.enabled .Values.persistence.acceptDataLoss) }}
    {{- fail "Without a volume, every restart loses the audit trail and all waiting changes. Set persistence.enabled=true or postgresql.enabled=true, or for a trial persistence.acceptDataLoss=true." }}
  {{- end }}
  {{- if get $given "KUBEHAND_DATABASE_URL" }}
    {{- fail "KUBEHAND_DATABASE_URL is given, so set postgresql.enabled=true." }}
  {{- end }}
{{- end }}

{{- if not (or .Values.serviceAccount.create .Values.serviceAccount.name) }}
  {{- fail "serviceAccount.create=false needs serviceAccount.name." }}
{{- end }}
{{- if eq .Values.serviceAccount.name "default" }}
  {{- fail "serviceAccount.name: every pod in the namespace uses `default`, and would get the bot's rights." }}
{{- end }}

{{- $credential := "(?i)((^|[_-])(token|secret|key|apikey)|password|authorization|cookie|database_url)$" }}
{{- range .Values.mcp }}
  {{- range keys (.headers | default dict) (.env | default dict) }}
    {{- if regexMatch $credential . }}
      {{- fail (printf "mcp: %s is a credential, and would be stored in a ConfigMap. Use tokenEnv, secretHeaders or secretEnv." .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range .Values.api.tokens }}
  {{- if not (regexMatch "^([0-9a-fA-F]{64})?$" (.sha256 | default "")) }}
    {{- fail "api.tokens: sha256 takes the secret's hash, as 64 hex digits, and never the secret." }}
  {{- end }}
{{- end }}
{{- range $name, $_ := .Values.env }}
  {{- if regexMatch $credential $name }}
    {{- fail (printf "env.%s is a credential, and anyone who can read the Deployment would see it. Put it in existingSecret, secretRefs or secrets." $name) }}
  {{- end }}
{{- end }}
{{- range $name, $_ := merge dict .Values.env $given }}
  {{- if has $name (list "KUBEHAND_HOME" "KUBEHAND_CONFIG" "KUBEHAND_PORT") }}
    {{- fail (printf "%s is set by the chart, whose volumes and probes depend on it." $name) }}
  {{- end }}
{{- end }}
{{- $public := print (include "kubehand.settings" .) (toYaml (list .Values.env .Values.proxy .Values.runbooks)) }}
{{- if regexMatch "(?i)https?://[^/@\\s]+@|://[^/@\\s:]*:[^/@\\s]+@|[?&](api_?key|token|secret|password)=" $public }}
  {{- fail "A URL in the values holds a password, which would be stored outside a Secret. Put it in existingSecret, secretRefs or secrets." }}
{{- end }}

{{- $written := concat .Values.changes.writable .Values.changes.deletable }}
{{- range concat $written .Values.rbac.extraRead }}
  {{- if or (eq . "secrets") (not (regexMatch "^([a-z0-9-]+|([a-z0-9-]+|\\*)(\\.[a-z0-9-]+)+)$" .)) }}
    {{- fail (printf "%q cannot be granted. Name kinds as plural.group: never Secrets, a subresource such as exec, or a wildcard that would include them." .) }}
  {{- end }}
{{- end }}
{{- range $written }}
  {{- if regexMatch "^(\\*.*|serviceaccounts|namespaces|nodes|persistentvolumes|.*\\.(rbac\\.authorization|admissionregistration)\\.k8s\\.io)$" . }}
    {{- fail (printf "changes: kubehand never changes %q." .) }}
  {{- end }}
{{- end }}
