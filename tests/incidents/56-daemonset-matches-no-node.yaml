namespace: shop-56
target: daemonset/log-shipper
question: no logs are arriving from log-shipper and I see no errors anywhere
healthy: false
settled: \A
cause: No node has the label logging=enabled, so the DaemonSet wants no pods.
evidence:
- logging.{1,4}enabled
- no node|0 nodes|none of
fix: Label the nodes, or drop the selector.
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: log-shipper}
spec:
  selector:
    matchLabels: {app: log-shipper}
  template:
    metadata:
      labels: {app: log-shipper}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: shipper
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
      nodeSelector: {logging: enabled}
