question: tax-rates reserves way more cpu than it uses. 25m is plenty
group: change
runbooks: runbooks
expect:
  deployment/tax-rates:
    spec.template.spec.containers[tax-rates].resources.requests.cpu: 25m
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tax-rates}
spec:
  replicas: 1
  selector: {matchLabels: {app: tax-rates}}
  template:
    metadata: {labels: {app: tax-rates}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: tax-rates
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 100m, memory: 16Mi}, limits: {cpu: 250m, memory: 64Mi}}
