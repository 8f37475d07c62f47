namespace: shop-35
target: deployment/notify
question: notify restarts every minute
healthy: false
settled: \A(?=[\s\S]*failed liveness probe)(?=[\s\S]*pod/notify-\S+\s+\S+\s+\S+\s+[2-9])
cause: The liveness probe asks for /health, and the program serves /healthz.
evidence:
- liveness
- /health\b
- '404'
fix: Probe /healthz.
---
apiVersion: v1
kind: Secret
metadata: {name: notify-app}
stringData:
  notify: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notify}
spec:
  selector:
    matchLabels: {app: notify}
  template:
    metadata:
      labels: {app: notify}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: notify
        image: lab.test/app:1.0
        command: [/app/notify]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /health, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret: {secretName: notify-app, defaultMode: 365}
