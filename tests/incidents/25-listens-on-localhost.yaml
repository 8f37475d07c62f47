namespace: shop-25
target: service/quotes
question: quotes works with port-forward but not through the service
healthy: false
settled: pod/quotes-\S+\s+1/1\s+Running
cause: The server binds 127.0.0.1, so the pod's IP refuses connections.
evidence:
- 127\.0\.0\.1|localhost
fix: Bind 0.0.0.0.
---
apiVersion: v1
kind: Secret
metadata: {name: quotes-app}
stringData:
  quotes: |
    #!/bin/sh
    echo "Serving HTTP on $HOST port 8080"; exec httpd -f -p $HOST:8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: quotes}
spec:
  selector:
    matchLabels: {app: quotes}
  template:
    metadata:
      labels: {app: quotes}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: quotes
        image: lab.test/app:1.0
        command: [/app/quotes]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        env:
        - {name: HOST, value: 127.0.0.1}
      volumes:
      - name: app
        secret: {secretName: quotes-app, defaultMode: 365}
---
apiVersion: v1
kind: Service
metadata: {name: quotes}
spec:
  selector: {app: quotes}
  ports:
  - {port: 80, targetPort: 8080}
