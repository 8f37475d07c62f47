namespace: shop-84
target: deployment/thumbs
question: thumbs crashes since I moved the port into an env var
healthy: false
settled: (?s)0/1\s+(Error|CrashLoopBackOff).*Back-off restarting
cause: The argument $LISTEN_PORT is passed literally, as Kubernetes expands only $(LISTEN_PORT).
evidence:
- LISTEN_PORT
- \$\(LISTEN_PORT\)|expand|literal|substitut
fix: Write $(LISTEN_PORT).
---
apiVersion: v1
kind: Secret
metadata: {name: thumbs-app}
stringData:
  thumbs: |
    #!/bin/sh
    case $2 in *[!0-9]*) echo "error: port must be a number" >&2; exit 2 ;; esac
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    exec sleep 86400
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: thumbs}
spec:
  selector:
    matchLabels: {app: thumbs}
  template:
    metadata:
      labels: {app: thumbs}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: thumbs
        image: lab.test/app:1.0
        command: [/app/thumbs]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
        args: [--port, $LISTEN_PORT]
        env:
        - {name: LISTEN_PORT, value: '8080'}
      volumes:
      - name: app
        secret: {secretName: thumbs-app, defaultMode: 365}
