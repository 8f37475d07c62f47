question: Why hasn't sales-report started? It was deployed a while ago and there isn't a single log line.
group: question
runbooks: runbooks
settled: FailedScheduling
cause: The container requests 250 CPU cores instead of 250m, which no node has.
evidence:
- cpu|cores
- \b250\b
- schedul|pending|insufficient|no node|\bfit|enough|exceed
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sales-report}
spec:
  replicas: 1
  selector: {matchLabels: {app: sales-report}}
  template:
    metadata: {labels: {app: sales-report}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: sales-report
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: '250', memory: 16Mi}}
