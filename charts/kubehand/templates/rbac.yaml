{{- if .Values.rbac.create }}
{{- $namespaces := include "kubehand.namespaces" . | fromJson }}
{{- $pattern := "[*?[]" }}

{{- range $name := $namespaces.read }}
  {{- if not (regexMatch $pattern $name) }}
    {{- $rules := include "kubehand.readRules" $ }}
    {{- if has $name $namespaces.write }}
      {{- $rules = print $rules (include "kubehand.writeRules" $) }}
    {{- end }}
    {{- include "kubehand.grant" (list $ $name $rules) }}
  {{- else if not $.Values.rbac.clusterWide }}
    {{- fail (printf "access: %q is a pattern, which needs rights in every namespace. Name the namespaces, or set rbac.clusterWide=true." $name) }}
  {{- end }}
{{- end }}

{{- $rules := "" }}
{{- $everywhere := join " " $namespaces.read | regexMatch $pattern }}
{{- if or $everywhere .Values.rbac.clusterReads }}
  {{- $rules = include "kubehand.clusterRules" . }}
{{- end }}
{{- if $everywhere }}
  {{- $rules = print $rules (include "kubehand.readRules" .) }}
{{- end }}
{{- if join " " $namespaces.write | regexMatch $pattern }}
  {{- if not .Values.admissionPolicy.enabled }}
    {{- fail "A pattern with approvers grants writes in every namespace, so it needs admissionPolicy.enabled. Or name the namespaces." }}
  {{- end }}
  {{- $rules = print $rules (include "kubehand.writeRules" .) }}
{{- end }}
{{- if .Values.impersonation.enabled }}
  {{- $rules = print $rules (include "kubehand.impersonationRules" .) }}
{{- end }}
{{- with $rules }}
  {{- include "kubehand.grant" (list $ "" .) }}
{{- end }}
{{- end }}
