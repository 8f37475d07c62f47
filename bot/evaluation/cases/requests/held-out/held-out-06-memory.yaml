question: pdf-render gets really close to its memory cap on big documents. Let it use up to 384Mi.
group: change
runbooks: runbooks
expect:
  deployment/pdf-render:
    spec.template.spec.containers[pdf-render].resources.limits.memory: 384Mi
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pdf-render}
spec:
  replicas: 1
  selector: {matchLabels: {app: pdf-render}}
  template:
    metadata: {labels: {app: pdf-render}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: pdf-render
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {cpu: 150m, memory: 192Mi}}
