namespace: shop-117
target: statefulset/queue
question: queue 的两个节点互相找不到
healthy: false
settled: pod/queue-1\s+1/1\s+Running\s+0\s+([2-9]\ds|\d{3}s|\d+m)
cause: serviceName is queue-headless, but the headless Service is queue-peers, so the pods have no DNS names.
evidence: [queue-headless, serviceName|不存在|not exist]
fix: Make the two names agree.
---
apiVersion: v1
kind: Service
metadata: {name: queue-peers}
spec:
  selector: {app: queue}
  ports:
  - {name: main, port: 80, targetPort: 8080}
  clusterIP: None
---
apiVersion: v1
kind: Secret
metadata: {name: queue-app}
stringData:
  queue: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp; echo "listening on :8080"
    while :; do echo "WARN peer discovery found 0 of 1 peers, retrying"; sleep 5; done
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue}
spec:
  replicas: 2
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels: {app: queue}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: queue
        image: lab.test/app:1.0
        command: [/app/queue]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: queue-app, defaultMode: 365}
  serviceName: queue-headless
  podManagementPolicy: Parallel
