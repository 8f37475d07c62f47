apiVersion: v1
kind: Pod
metadata:
  name: {{ include "kubehand.name" . }}-test
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubehand.labels" . | nindent 4 }}
    app.kubernetes.io/component: test
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "kubehand.podBasics" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: ready
      {{- include "kubehand.image" . | nindent 6 }}
      {{- include "kubehand.restricted" . | nindent 6 }}
      {{- include "kubehand.briefResources" . | nindent 6 }}
      command:
        - python
        - -c
        - |
          import sys, time, urllib.request

          # A network policy can take a moment to learn of a new pod.
          for _ in range(10):
              try:
                  with urllib.request.urlopen(sys.argv[1], timeout=5) as answer:
                      print(answer.read().decode())
                      sys.exit()
              except OSError as error:
                  problem = error
                  time.sleep(2)
          sys.exit(f"kubehand is not ready: {problem}. Its log, or `kubehand doctor` in its pod, says why.")
        - http://{{ include "kubehand.name" . }}:{{ int .Values.service.port }}/readyz
