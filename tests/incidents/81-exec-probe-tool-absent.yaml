namespace: shop-81
target: statefulset/sessions
question: sessions runs but never gets ready
healthy: false
settled: Readiness probe (failed|errored)
cause: The readiness probe runs curl, which the image lacks.
evidence:
- readiness probe fails.*curl.*not found
fix: Use an httpGet probe.
---
apiVersion: v1
kind: Secret
metadata: {name: sessions-app}
stringData:
  sessions: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    exec sleep 86400
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sessions}
spec:
  selector:
    matchLabels: {app: sessions}
  template:
    metadata:
      labels: {app: sessions}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: sessions
        image: lab.test/app:1.0
        command: [/app/sessions]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
        readinessProbe:
          exec:
            command: [curl, -f, 'http://localhost:8080/healthz']
          periodSeconds: 3
      volumes:
      - name: app
        secret: {secretName: sessions-app, defaultMode: 365}
