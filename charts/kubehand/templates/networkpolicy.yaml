{{- if .Values.networkPolicy.enabled }}
{{- $namespaces := list }}
{{- if .Values.alertmanager.enabled }}
  {{- $namespaces = append $namespaces .Values.alertmanager.namespace }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
  {{- $namespaces = append $namespaces .Values.serviceMonitor.prometheusNamespace }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "kubehand.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "kubehand.selector" (list . "bot") | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 8080}]
      from:
        - podSelector:
            matchLabels: {{- include "kubehand.selector" (list . "test") | nindent 14 }}
        {{- range uniq $namespaces }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
        {{- end }}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    # DNS. OpenShift's listens on 5353.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
