{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "kubehand.metadata" . | nindent 2 }}
spec:
  # Several replicas leave one at a time, and a single one never holds up a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "kubehand.selector" (list . "bot") | nindent 6 }}
{{- end }}
