question: the import backlog is cleared, a single pod is enough for track-ingest now. can you take it down to that
group: change
runbooks: runbooks
expect:
  deployment/track-ingest:
    spec.replicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: track-ingest}
spec:
  replicas: 3
  selector: {matchLabels: {app: track-ingest}}
  template:
    metadata: {labels: {app: track-ingest}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: track-ingest
        image: lab.test/app:1.0
        command: [sleep, '86400']
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lyrics}
spec:
  replicas: 1
  selector: {matchLabels: {app: lyrics}}
  template:
    metadata: {labels: {app: lyrics}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: lyrics
        image: lab.test/app:1.0
        command: [sleep, '86400']
