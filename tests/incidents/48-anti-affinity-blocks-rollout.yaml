namespace: shop-48
target: deployment/gateway
question: gateway rollout has been hanging forever
healthy: false
then:
- - set
  - env
  - deployment/gateway
  - LOG_LEVEL=debug
settled: FailedScheduling
cause: Required anti-affinity keeps the new pod off the only node, and the rollout may not remove the old pod first.
evidence:
- anti-?affinity
- maxUnavailable|old pod|Recreate
fix: Set maxUnavailable to 1, or make the anti-affinity preferred.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: gateway
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        env:
        - {name: LOG_LEVEL, value: info}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels: {app: gateway}
            topologyKey: kubernetes.io/hostname
