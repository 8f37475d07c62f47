namespace: shop-115
target: deployment/docs
question: docs broke when we added the config volume
healthy: false
settled: Back-off restarting
cause: The ConfigMap volume is mounted over /bin and hides the programs of the image.
evidence: [/bin, hid(es|den|ing)|shadow|covers|mounted over|subPath]
fix: Mount it elsewhere, or with subPath.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: docs-hooks}
data: {reload.sh: echo reloaded}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: docs}
spec:
  replicas: 1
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
        command: [/bin/sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - {name: hooks, mountPath: /bin}
      volumes:
      - name: hooks
        configMap: {name: docs-hooks}
