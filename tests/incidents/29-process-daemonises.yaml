namespace: shop-29
target: deployment/docs
question: docs says Completed and restarts, what?
healthy: false
settled: BackOff\s+pod/docs-\S+\s+Back-off restarting
cause: The server goes into the background, so the container's main process exits 0.
evidence:
- exit code 0|completed
- foreground|keeps running
fix: Run it in the foreground.
---
apiVersion: v1
kind: Secret
metadata: {name: docs-app}
stringData:
  docs: |
    #!/bin/sh
    echo "server started in the background"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: docs}
spec:
  selector:
    matchLabels: {app: docs}
  template:
    metadata:
      labels: {app: docs}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: docs
        image: lab.test/app:1.0
        command: [/app/docs]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
      volumes:
      - name: app
        secret: {secretName: docs-app, defaultMode: 365}
