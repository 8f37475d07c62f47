apiVersion: v1
kind: ConfigMap
metadata: {{- include "kubehand.metadata" . | nindent 2 }}
data:
  settings.yaml: |
    {{- include "kubehand.settings" . | nindent 4 }}
