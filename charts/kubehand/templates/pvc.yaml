{{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) (not .Values.postgresql.enabled) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "kubehand.metadata" . | nindent 2 }}
  annotations:
    # It holds the audit trail.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
