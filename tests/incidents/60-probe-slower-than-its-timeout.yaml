namespace: shop-60
target: deployment/broker
question: broker never goes Ready although the health command works when I exec in
healthy: false
settled: Readiness probe (failed|errored)
cause: The readiness command takes 3 seconds, and the probe allows 1.
evidence:
- readiness
- timeoutSeconds|timeout of 1|1 ?s
fix: Raise timeoutSeconds.
---
apiVersion: v1
kind: Secret
metadata: {name: broker-app}
stringData:
  broker: |
    #!/bin/sh
    [ "$1" = ping ] && { sleep 3; exit 0; }
    echo "broker started"; exec sleep 86400
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: broker}
spec:
  selector:
    matchLabels: {app: broker}
  template:
    metadata:
      labels: {app: broker}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: broker
        image: lab.test/app:1.0
        command: [/app/broker]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        readinessProbe:
          exec:
            command: [/app/broker, ping]
          periodSeconds: 10
        volumeMounts:
        - {name: broker-app, mountPath: /app}
      volumes:
      - name: broker-app
        secret: {secretName: broker-app, defaultMode: 365}
