namespace: shop-30
target: deployment/orders
question: orders sits at Init:0/1
healthy: false
settled: Init:0/1\s+0\s+(\d\d|\d+m)
cause: The init container waits for Service orders-db, which does not exist.
evidence:
- orders-db
- no Service|not exist
fix: Create the Service, or correct the name.
---
apiVersion: v1
kind: Secret
metadata: {name: orders-app}
stringData:
  wait: |
    #!/bin/sh
    until nc -w 1 orders-db 5432; do echo "waiting for the database"; sleep 8; done
  orders: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
      - name: wait
        image: lab.test/app:1.0
        command: [/app/wait]
        volumeMounts:
        - {name: app, mountPath: /app}
      containers:
      - name: orders
        image: lab.test/app:1.0
        command: [/app/orders]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret: {secretName: orders-app, defaultMode: 365}
