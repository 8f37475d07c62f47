namespace: shop-46
target: deployment/exporter
question: deployed exporter 5 min ago and there are no pods at all
healthy: false
settled: FailedCreate
cause: The pods name the ServiceAccount metrics-reader, which does not exist.
evidence:
- metrics-reader
- not found|not exist|missing
fix: Create the ServiceAccount, or correct its name.
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: metric-reader}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: exporter}
spec:
  selector:
    matchLabels: {app: exporter}
  template:
    metadata:
      labels: {app: exporter}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: exporter
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
      serviceAccountName: metrics-reader
