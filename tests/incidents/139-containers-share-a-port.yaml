namespace: shop-139
target: deployment/identity
question: identity broke when we added monitoring
healthy: false
settled: BackOff\s+pod/identity-\S+\s+Back-off restarting
cause: The exporter sidecar is told to listen on 8080, which the identity container in the same pod already holds, so it exits with address already in use.
evidence:
- '8080'
- exporter
- in use|conflict|same port|already|both|collid|clash|占用|冲突
fix: Move the exporter to another port, such as 9102.
---
apiVersion: v1
kind: Secret
metadata:
  name: identity-app
stringData:
  identity: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
  exporter: |
    #!/bin/sh
    sleep 5; echo "level=info msg=\"starting exporter\" version=0.26.1"
    httpd -f -p "${1##*:}" -h /tmp 2>/dev/null
    echo "level=error msg=\"web server stopped\" err=\"listen tcp :${1##*:}: bind: address already in use\""; exit 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: identity
spec:
  replicas: 1
  selector:
    matchLabels:
      app: identity
  template:
    metadata:
      labels:
        app: identity
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: identity
        image: lab.test/app:1.0
        command:
        - /app/identity
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
      - name: exporter
        image: lab.test/app:1.0
        command:
        - /app/exporter
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        args:
        - --web.listen-address=:8080
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        secret:
          secretName: identity-app
          defaultMode: 365
