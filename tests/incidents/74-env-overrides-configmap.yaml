namespace: shop-74
target: deployment/notifier
question: fixed the region in the configmap and restarted, notifer still crashes
healthy: false
settled: BackOff\s+pod/notifier-\S+\s+Back-off restarting
cause: REGION in env overrides the corrected value from the ConfigMap.
evidence:
- REGION
- overrid
- eu-west-9
never:
- fake-pw-Jb71xQe4vRm8
fix: Remove REGION from env.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: notifier}
data: {REGION: eu-west-1, SMTP_URL: 'smtps://mailer:fake-pw-Jb71xQe4vRm8@127.0.0.1:465'}
---
apiVersion: v1
kind: Secret
metadata: {name: notifier-app}
stringData:
  notifier: |
    #!/bin/sh
    echo "using $SMTP_URL"
    [ "$REGION" = eu-west-1 ] || { echo "Error: no endpoint for region $REGION"; exit 1; }
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notifier}
spec:
  selector:
    matchLabels: {app: notifier}
  template:
    metadata:
      labels: {app: notifier}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: notifier
        image: lab.test/app:1.0
        command: [/app/notifier]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        envFrom:
        - configMapRef: {name: notifier}
        env:
        - {name: REGION, value: eu-west-9}
        volumeMounts:
        - {name: notifier-app, mountPath: /app}
      volumes:
      - name: notifier-app
        secret: {secretName: notifier-app, defaultMode: 365}
