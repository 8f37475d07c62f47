namespace: shop-71
target: statefulset/archive
question: archive has 0 pods and no pvc either
healthy: false
settled: FailedCreate
cause: The claim template asks for 50Gi, and the quota allows 10Gi of storage.
evidence:
- quota
- 50Gi
- 10Gi
fix: Ask for less, or raise the quota.
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: storage}
spec:
  hard: {requests.storage: 10Gi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: archive}
spec:
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 50Gi}
  selector:
    matchLabels: {app: archive}
  template:
    metadata:
      labels: {app: archive}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: archive
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
