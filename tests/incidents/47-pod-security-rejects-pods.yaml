namespace: shop-47
target: deployment/scanner
question: scanner 扩容到 2 个副本以后一直只有 1 个，什么原因？
healthy: false
then:
- - label
  - namespace
  - shop-47
  - pod-security.kubernetes.io/enforce=baseline
- - scale
  - deployment/scanner
  - --replicas=2
settled: FailedCreate
cause: The namespace now enforces the baseline Pod Security level, which forbids the added capability NET_ADMIN.
evidence:
- PodSecurity|Pod Security
- NET_ADMIN
fix: Drop the capability, or agree on an exception.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scanner}
spec:
  selector:
    matchLabels: {app: scanner}
  template:
    metadata:
      labels: {app: scanner}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: scanner
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        securityContext:
          capabilities:
            add: [NET_ADMIN]
