namespace: shop-109
target: job/reindex
question: the reindex job failed with no logs
healthy: false
settled: job.batch/reindex\s+Failed
cause: The command and its arguments are one list item, so the runtime looks for a program of that whole name.
evidence: [echo reindex --all, 'split|separate|one (list )?item|single (string|item)|one string']
fix: Split the command into items.
---
apiVersion: batch/v1
kind: Job
metadata: {name: reindex}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app: reindex}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: reindex
        image: lab.test/app:1.0
        command: [echo reindex --all]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
      restartPolicy: Never
