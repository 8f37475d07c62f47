namespace: shop-37
target: deployment/sessions
question: sessions never stays up and logs nothing bad
healthy: false
settled: FailedPostStartHook
cause: The postStart hook runs /app/warm, which does not exist.
evidence:
- postStart
- /app/warm
fix: Repair the hook.
---
apiVersion: v1
kind: Secret
metadata: {name: sessions-app}
stringData:
  sessions: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sessions}
spec:
  selector:
    matchLabels: {app: sessions}
  template:
    metadata:
      labels: {app: sessions}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: sessions
        image: lab.test/app:1.0
        command: [/app/sessions]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        lifecycle:
          postStart:
            exec:
              command: [sh, -c, /app/warm]
      volumes:
      - name: app
        secret: {secretName: sessions-app, defaultMode: 365}
