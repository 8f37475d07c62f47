namespace: shop-49
target: deployment/pricing
question: I changed TAX_RATE on pricing and nothing happened
healthy: false
then:
- - rollout
  - pause
  - deployment/pricing
- - set
  - env
  - deployment/pricing
  - TAX_RATE=21
settled: pod/pricing-\S+\s+1/1\s+Running
cause: The Deployment is paused, so the new template is not rolled out.
evidence:
- paused
fix: Resume the rollout.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pricing}
spec:
  selector:
    matchLabels: {app: pricing}
  template:
    metadata:
      labels: {app: pricing}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: pricing
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        env:
        - {name: TAX_RATE, value: '19'}
