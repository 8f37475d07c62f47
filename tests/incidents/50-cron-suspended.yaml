namespace: shop-50
target: cronjob/nightly-backup
question: 昨晚nightly-backup没跑，怎么回事
healthy: false
settled: \A
cause: The CronJob is suspended.
evidence:
- suspend|暂停|挂起
fix: Set suspend to false.
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly-backup}
spec:
  schedule: 0 2 * * *
  suspend: true
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
          - name: backup
            image: lab.test/app:1.0
            command: [sh, -c, echo done]
            resources:
              requests: {cpu: 2m, memory: 16Mi}
              limits: {memory: 64Mi}
