question: at how much cpu does ad-insertion start getting throttled, like what's it capped at?
group: question
runbooks: runbooks
cause: The CPU limit is 350m.
evidence:
- \b350 ?m|\b0\.35\b
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ad-insertion}
spec:
  replicas: 1
  selector: {matchLabels: {app: ad-insertion}}
  template:
    metadata: {labels: {app: ad-insertion}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ad-insertion
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 20m, memory: 16Mi}, limits: {cpu: 350m, memory: 64Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: geo-lookup}
spec:
  replicas: 1
  selector: {matchLabels: {app: geo-lookup}}
  template:
    metadata: {labels: {app: geo-lookup}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: geo-lookup
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 150m, memory: 64Mi}}
