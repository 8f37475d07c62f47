namespace: shop-32
target: job/reindex
question: why did reindex fail? there is no pod to look at
healthy: false
settled: DeadlineExceeded
cause: activeDeadlineSeconds is 5, less than the work takes.
evidence:
- activeDeadlineSeconds
- \b5\b
fix: Raise activeDeadlineSeconds.
---
apiVersion: v1
kind: Secret
metadata: {name: reindex-app}
stringData:
  reindex: |
    #!/bin/sh
    sleep 600
---
apiVersion: batch/v1
kind: Job
metadata: {name: reindex}
spec:
  activeDeadlineSeconds: 5
  template:
    metadata:
      labels: {app: reindex}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: reindex
        image: lab.test/app:1.0
        command: [/app/reindex]
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: reindex-app, defaultMode: 365}
      restartPolicy: Never
