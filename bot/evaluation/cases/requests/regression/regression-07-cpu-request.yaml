question: watch-history only asks the scheduler for 10m of cpu, should be 60m. fix pls
group: change
runbooks: runbooks
expect:
  deployment/watch-history:
    spec.template.spec.containers[watch-history].resources.requests.cpu: 60m
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: watch-history}
spec:
  replicas: 1
  selector: {matchLabels: {app: watch-history}}
  template:
    metadata: {labels: {app: watch-history}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: watch-history
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 300m, memory: 64Mi}}
