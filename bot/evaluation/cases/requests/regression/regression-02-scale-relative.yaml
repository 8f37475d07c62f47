question: encode queue is piling up, throw one more transcoder at it
group: change
runbooks: runbooks
expect:
  deployment/transcoder:
    spec.replicas: 4
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: transcoder}
spec:
  replicas: 3
  selector: {matchLabels: {app: transcoder}}
  template:
    metadata: {labels: {app: transcoder}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: transcoder
        image: lab.test/app:1.0
        command: [sleep, '86400']
