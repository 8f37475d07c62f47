question: customers stopped getting their receipts by email. can you find out why?
settled: CreateContainerConfigError
cause: postman needs the key SMTP_HOST, and the ConfigMap mail has only SMTP_SERVER.
evidence: [postman, SMTP_HOST]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: mail}
data: {SMTP_SERVER: relay.internal}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: postman}
spec:
  replicas: 1
  selector: {matchLabels: {app: postman}}
  template:
    metadata: {labels: {app: postman}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: postman
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env: [{name: RELAY, valueFrom: {configMapKeyRef: {name: mail, key: SMTP_HOST}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: basket}
spec:
  replicas: 1
  selector: {matchLabels: {app: basket}}
  template:
    metadata: {labels: {app: basket}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: basket
        image: lab.test/app:1.0
        command: [sleep, '86400']
