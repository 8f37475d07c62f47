question: tv-guide only loads the schedule at boot and it's still showing yesterday's, please cycle its pods
group: change
runbooks: runbooks
expect:
  deployment/tv-guide:
    spec.template.metadata.annotations: '*'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tv-guide}
spec:
  replicas: 2
  selector: {matchLabels: {app: tv-guide}}
  template:
    metadata: {labels: {app: tv-guide}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: tv-guide
        image: lab.test/app:1.0
        command: [sleep, '86400']
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: polls}
spec:
  replicas: 1
  selector: {matchLabels: {app: polls}}
  template:
    metadata: {labels: {app: polls}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: polls
        image: lab.test/app:1.0
        command: [sleep, '86400']
