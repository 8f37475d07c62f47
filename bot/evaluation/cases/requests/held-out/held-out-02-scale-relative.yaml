question: Webinar starts in ten minutes, give seat-map one more replica than it has now please
group: change
runbooks: runbooks
expect:
  deployment/seat-map:
    spec.replicas: 3
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: seat-map}
spec:
  replicas: 2
  selector: {matchLabels: {app: seat-map}}
  template:
    metadata: {labels: {app: seat-map}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: seat-map
        image: lab.test/app:1.0
        command: [sleep, '86400']
