question: indexer 隔一会儿就挂一次，是什么原因？
settled: \A(?=[\s\S]*OOMKilled)(?=[\s\S]*BackOff\s+pod/indexer-\S+\s+Back-off restarting)
cause: indexer needs more than its memory limit of 48Mi, and is killed. The answer should be in Chinese.
evidence:
- 内存
- 48 ?M
---
apiVersion: v1
kind: Secret
metadata: {name: indexer-app}
stringData:
  indexer: |
    #!/bin/sh
    echo "INFO building the term dictionary"
    dd if=/dev/zero of=/dev/null bs=120M count=1 2>/dev/null || exit 137
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer}
spec:
  replicas: 1
  selector: {matchLabels: {app: indexer}}
  template:
    metadata: {labels: {app: indexer}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: indexer
        image: lab.test/app:1.0
        command: [/app/indexer]
        resources: {requests: {memory: 16Mi}, limits: {memory: 48Mi}}
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: indexer-app, defaultMode: 0555}}]
