question: db failover is done but inventory is still holding the old connections. mind bouncing it?
group: change
runbooks: runbooks
expect:
  deployment/inventory:
    spec.template.metadata.annotations: '*'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inventory}
spec:
  replicas: 2
  selector: {matchLabels: {app: inventory}}
  template:
    metadata: {labels: {app: inventory}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: inventory
        image: lab.test/app:1.0
        command: [sleep, '86400']
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gift-cards}
spec:
  replicas: 1
  selector: {matchLabels: {app: gift-cards}}
  template:
    metadata: {labels: {app: gift-cards}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: gift-cards
        image: lab.test/app:1.0
        command: [sleep, '86400']
