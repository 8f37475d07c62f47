namespace: shop-36
target: deployment/tracking
question: tracking is 1/2
healthy: false
settled: BackOff\s+pod/tracking-\S+\s+Back-off restarting
cause: The exporter binds port 8080, which the main container already has.
evidence:
- exporter
- in use
fix: Give the exporter another port.
---
apiVersion: v1
kind: Secret
metadata: {name: tracking-app}
stringData:
  tracking: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
  exporter: |
    #!/bin/sh
    sleep 3; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tracking}
spec:
  selector:
    matchLabels: {app: tracking}
  template:
    metadata:
      labels: {app: tracking}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: tracking
        image: lab.test/app:1.0
        command: [/app/tracking]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      - name: exporter
        image: lab.test/app:1.0
        command: [/app/exporter]
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: tracking-app, defaultMode: 365}
