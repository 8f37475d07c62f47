namespace: shop-62
target: job/train-ranker
question: train-ranker is Pending with zero events
healthy: false
settled: pod/train-ranker-\S+\s+0/1\s+Pending\s+0\s+([3-9]\ds|\d+m|\d{3}s)
cause: The pod asks for the scheduler volcano, which does not run in this cluster.
evidence:
- volcano
- schedul
fix: Remove schedulerName, or install that scheduler.
---
apiVersion: batch/v1
kind: Job
metadata: {name: train-ranker}
spec:
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
      - name: train
        image: lab.test/app:1.0
        command: [sh, -c, echo done]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
      schedulerName: volcano
