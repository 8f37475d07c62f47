namespace: shop-61
target: deployment/indexer
question: Indexer dies with exit code 137
healthy: false
settled: BackOff\s+pod/indexer-\S+\s+Back-off restarting
cause: The heap is set to 2g in a container limited to 32Mi.
evidence:
- Xm[xs]2g
- 32Mi
fix: Lower the heap, or raise the limit above it.
---
apiVersion: v1
kind: Secret
metadata: {name: indexer-app}
stringData:
  indexer: |
    #!/bin/sh
    echo "Picked up JAVA_TOOL_OPTIONS"; sleep 1
    exec dd if=/dev/zero of=/dev/null bs=200M count=1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer}
spec:
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: indexer
        image: lab.test/app:1.0
        command: [/app/indexer]
        resources:
          requests: {cpu: 2m}
          limits: {memory: 32Mi}
        env:
        - {name: JAVA_TOOL_OPTIONS, value: -Xms2g -Xmx2g}
        volumeMounts:
        - {name: indexer-app, mountPath: /app}
      volumes:
      - name: indexer-app
        secret: {secretName: indexer-app, defaultMode: 365}
