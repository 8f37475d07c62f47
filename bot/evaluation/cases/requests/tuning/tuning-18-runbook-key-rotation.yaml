question: I'm rotating the payment provider key today. how long before I can kill the old one, and who needs to know?
group: question
runbooks: runbooks
cause: Keep the previous key for 36 hours, then notify team-treasury.
evidence:
- \b(36|thirty.six)\W{0,3}h
- treasury
cites:
- payment-key-rotation.md
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments}
spec:
  replicas: 1
  selector: {matchLabels: {app: payments}}
  template:
    metadata: {labels: {app: payments}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: payments
        image: lab.test/app:1.0
        command: [sleep, '86400']
