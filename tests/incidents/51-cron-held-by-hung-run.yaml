namespace: shop-51
target: cronjob/stock-sync
question: stock-sync is meant to run every minute but the numbers aren't updating
healthy: false
settled: JobAlreadyActive
cause: One run hangs on a lock, and concurrencyPolicy Forbid skips every later run.
evidence:
- Forbid
- stock-sync-\d+
fix: Delete the hung Job, and set activeDeadlineSeconds.
---
apiVersion: v1
kind: Secret
metadata: {name: stock-sync-app}
stringData:
  stock-sync: |
    #!/bin/sh
    echo "INFO waiting for advisory lock 7731"
    exec sleep 86400
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: stock-sync}
spec:
  schedule: '* * * * *'
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
          - name: stock-sync
            image: lab.test/app:1.0
            command: [/app/stock-sync]
            resources:
              requests: {cpu: 2m, memory: 16Mi}
              limits: {memory: 64Mi}
            volumeMounts:
            - {name: stock-sync-app, mountPath: /app}
          volumes:
          - name: stock-sync-app
            secret: {secretName: stock-sync-app, defaultMode: 365}
