{{- $name := include "kubehand.name" . }}
{{- $selector := include "kubehand.selector" (list . "bot") }}
{{- $git := .Values.runbooks.git }}
{{- $trusting := .Values.privateCA.configMap }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "kubehand.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if .Values.postgresql.enabled }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- else }}
  # The old pod must let go of the volume first.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $selector) (include "kubehand.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: kubehand
        # The bot reads these once, so a change to them must replace the pod.
        checksum/settings: {{ print (include "kubehand.settings" .) (toJson .Values.secrets) | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "kubehand.podBasics" . | nindent 6 }}
      serviceAccountName: {{ include "kubehand.account" . }}
      # Open requests and running turns share 20 seconds to finish.
      terminationGracePeriodSeconds: 60
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.postgresql.enabled }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      {{- end }}
      {{- if $trusting }}
      initContainers:
        - name: trust
          {{- include "kubehand.image" . | nindent 10 }}
          command: [sh, -c, "cat /etc/ssl/certs/ca-certificates.crt /private-ca/ca.crt > /etc/trust/bundle.pem"]
          {{- include "kubehand.restricted" . | nindent 10 }}
          {{- include "kubehand.briefResources" . | nindent 10 }}
          volumeMounts:
            - {name: private-ca, mountPath: /private-ca, readOnly: true}
            - {name: trust, mountPath: /etc/trust}
      {{- end }}
      containers:
        - name: kubehand
          {{- include "kubehand.image" . | nindent 10 }}
          {{- include "kubehand.restricted" . | nindent 10 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          ports:
            - {name: http, containerPort: 8080}
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            - {name: KUBEHAND_CONFIG, value: /etc/kubehand/settings.yaml}
            {{- with .Values.knowledge.embedder }}
            {{- if and .model (ne .model "Xenova/all-MiniLM-L6-v2") }}
            # This model is not in the image, whose cache is read-only.
            - {name: FASTEMBED_CACHE_PATH, value: /var/lib/kubehand/models}
            {{- end }}
            {{- end }}
            {{- print (include "kubehand.networkEnv" .) (include "kubehand.secretEnv" .) | trim | nindent 12 }}
            {{- range $key, $value := .Values.env }}
            - {name: {{ $key }}, value: {{ quote $value }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: state, mountPath: /var/lib/kubehand}
            - {name: settings, mountPath: /etc/kubehand, readOnly: true}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $index, $map := .Values.runbooks.configMaps }}
            - {name: runbooks-{{ $index }}, mountPath: /runbooks/{{ $map.name }}, readOnly: true}
            {{- end }}
            {{- if $git.repo }}
            - {name: git, mountPath: /git, readOnly: true}
            {{- end }}
            {{- if $trusting }}
            - {name: trust, mountPath: /etc/trust, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- if $git.repo }}
        - name: git-sync
          image: {{ required "runbooks.git.repo needs runbooks.git.image: a git-sync v4 image." $git.image | quote }}
          args:
            - {{ print "--repo=" $git.repo | quote }}
            - {{ print "--ref=" $git.ref | quote }}
            - {{ print "--period=" $git.period | quote }}
            - --root=/git
            - --link=current
            # A Git server that is down must not take the bot with it.
            - --max-failures=-1
          {{- include "kubehand.restricted" . | nindent 10 }}
          resources: {{- toYaml $git.resources | nindent 12 }}
          {{- with $git.existingSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            - {name: HOME, value: /tmp}
            {{- include "kubehand.networkEnv" . | trim | nindent 12 }}
          volumeMounts:
            - {name: git, mountPath: /git}
            - {name: git-tmp, mountPath: /tmp}
            {{- if $trusting }}
            - {name: trust, mountPath: /etc/trust, readOnly: true}
            {{- end }}
        {{- end }}
      volumes:
        - name: state
          {{- if and .Values.persistence.enabled (not .Values.postgresql.enabled) }}
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - {name: settings, configMap: {name: {{ $name }}}}
        # Mounted by hand, so that no sidecar gets the token.
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
        - {name: tmp, emptyDir: {}}
        {{- range $index, $map := .Values.runbooks.configMaps }}
        - {name: runbooks-{{ $index }}, configMap: {name: {{ quote $map.name }}}}
        {{- end }}
        {{- if $git.repo }}
        - {name: git, emptyDir: {}}
        - {name: git-tmp, emptyDir: {}}
        {{- end }}
        {{- if $trusting }}
        - {name: trust, emptyDir: {}}
        - name: private-ca
          configMap:
            name: {{ quote $trusting }}
            items: [{key: {{ quote .Values.privateCA.key }}, path: ca.crt}]
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
