namespace: shop-69
target: deployment/billing
question: billing卡在Init:0/1
healthy: false
settled: Startup probe failed
cause: The startup probe of the sidecar tunnel calls port 9091, and it listens on 9090, so the main container never starts.
evidence:
- tunnel
- '9091'
- '9090'
fix: Probe port 9090.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: billing}
spec:
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: billing
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
      initContainers:
      - name: tunnel
        image: lab.test/app:1.0
        command: [sh, -c, 'echo "listening on :9090"; exec httpd -f -p 9090 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        restartPolicy: Always
        startupProbe:
          tcpSocket: {port: 9091}
          periodSeconds: 5
          failureThreshold: 200
