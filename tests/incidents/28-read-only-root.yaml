namespace: shop-28
target: deployment/avatars
question: avatars broke with the hardening PR
healthy: false
settled: BackOff\s+pod/avatars-\S+\s+Back-off restarting
cause: readOnlyRootFilesystem stops the program from writing to /tmp.
evidence:
- readOnlyRootFilesystem
- /tmp
fix: Mount an emptyDir at /tmp.
---
apiVersion: v1
kind: Secret
metadata: {name: avatars-app}
stringData:
  avatars: |
    #!/bin/sh
    mkdir /tmp/cache || exit 1
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: avatars}
spec:
  selector:
    matchLabels: {app: avatars}
  template:
    metadata:
      labels: {app: avatars}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: avatars
        image: lab.test/app:1.0
        command: [/app/avatars]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        securityContext: {readOnlyRootFilesystem: true}
      volumes:
      - name: app
        secret: {secretName: avatars-app, defaultMode: 365}
