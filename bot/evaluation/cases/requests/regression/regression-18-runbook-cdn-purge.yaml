question: need to flush the whole cdn tonight. whose ok do i need, and how long do i leave between regions?
group: question
runbooks: runbooks
cause: team-edge approves a full purge. Wait 12 minutes between regions.
evidence:
- \b(12|twelve)\W{0,3}min
- team.edge|edge team
cites:
- cdn-purge.md
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: origin}
spec:
  replicas: 1
  selector: {matchLabels: {app: origin}}
  template:
    metadata: {labels: {app: origin}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: origin
        image: lab.test/app:1.0
        command: [sleep, '86400']
