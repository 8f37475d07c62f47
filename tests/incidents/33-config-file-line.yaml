namespace: shop-33
target: deployment/router
question: router won't boot after the config change
healthy: false
settled: BackOff\s+pod/router-\S+\s+Back-off restarting
cause: Line 3 of router.conf has the unknown directive timeuot.
evidence:
- timeuot
- router-conf
fix: Correct it to timeout.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: router-conf}
data:
  router.conf: |
    workers 4
    listen 8080
    timeuot 30
---
apiVersion: v1
kind: Secret
metadata: {name: router-app}
stringData:
  router: |
    #!/bin/sh
    echo "[emerg] invalid directive in /etc/router/router.conf:3"; exit 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: router}
spec:
  selector:
    matchLabels: {app: router}
  template:
    metadata:
      labels: {app: router}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: router
        image: lab.test/app:1.0
        command: [/app/router]
        volumeMounts:
        - {name: app, mountPath: /app}
        - {name: conf, mountPath: /etc/router}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret: {secretName: router-app, defaultMode: 365}
      - name: conf
        configMap: {name: router-conf}
