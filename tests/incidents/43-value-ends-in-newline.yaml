namespace: shop-43
target: deployment/mailer
question: 帮我看下mailer为啥一直重启
healthy: false
settled: BackOff\s+pod/mailer-\S+\s+Back-off restarting
cause: The value of queue in ConfigMap mailer-settings ends in a newline, so QUEUE_NAME names no queue.
evidence:
- QUEUE_NAME|mailer-settings
- newline|line break|换行
fix: Remove the line break from the value.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: mailer-settings}
data:
  queue: "outbound\n"
  workers: '4'
---
apiVersion: v1
kind: Secret
metadata: {name: mailer-app}
stringData:
  mailer: |
    #!/bin/sh
    echo "INFO mailer 3.2 starting"
    [ "$QUEUE_NAME" = outbound ] || { echo "ERROR broker: NOT_FOUND - no queue '$QUEUE_NAME' in vhost '/'"; exit 1; }
    exec sleep 86400
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer}
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: mailer
        image: lab.test/app:1.0
        command: [/app/mailer]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        env:
        - name: QUEUE_NAME
          valueFrom:
            configMapKeyRef: {name: mailer-settings, key: queue}
        volumeMounts:
        - {name: mailer-app, mountPath: /app}
      volumes:
      - name: mailer-app
        secret: {secretName: mailer-app, defaultMode: 365}
