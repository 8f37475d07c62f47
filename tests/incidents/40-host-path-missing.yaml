namespace: shop-40
target: daemonset/shipper
question: the log shipper never starts
healthy: false
settled: FailedMount.*hostPath
cause: The hostPath /var/log/apps is not a directory on the node.
evidence:
- /var/log/apps
fix: Create it, or use DirectoryOrCreate.
---
apiVersion: v1
kind: Secret
metadata: {name: shipper-app}
stringData:
  shipper: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: shipper}
spec:
  selector:
    matchLabels: {app: shipper}
  template:
    metadata:
      labels: {app: shipper}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: shipper
        image: lab.test/app:1.0
        command: [/app/shipper]
        volumeMounts:
        - {name: app, mountPath: /app}
        - {name: logs, mountPath: /logs}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret: {secretName: shipper-app, defaultMode: 365}
      - name: logs
        hostPath: {path: /var/log/apps, type: Directory}
