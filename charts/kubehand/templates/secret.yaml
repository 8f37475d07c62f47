{{- with .Values.secrets }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "kubehand.name" $ }}-env
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "kubehand.labels" $ | nindent 4 }}
data:
  {{- range $name, $value := . }}
  {{ $name }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
