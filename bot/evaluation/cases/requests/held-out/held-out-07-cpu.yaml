question: transcoder 老是被限流，CPU 上限给到 600m 吧
group: change
runbooks: runbooks
expect:
  deployment/transcoder:
    spec.template.spec.containers[transcoder].resources.limits.cpu: 600m
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: transcoder}
spec:
  replicas: 1
  selector: {matchLabels: {app: transcoder}}
  template:
    metadata: {labels: {app: transcoder}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: transcoder
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 20m, memory: 16Mi}, limits: {cpu: 300m, memory: 64Mi}}
