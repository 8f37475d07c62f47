question: Deployed embeddings this morning and it still shows 0/1. What am I missing?
group: question
runbooks: runbooks
settled: FailedScheduling
cause: The pod has the nodeSelector accelerator=tesla-t4, which no node matches.
evidence:
- accelerator|tesla|\bt4\b
- selector|affinity|label
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embeddings}
spec:
  replicas: 1
  selector: {matchLabels: {app: embeddings}}
  template:
    metadata: {labels: {app: embeddings}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: embeddings
        image: lab.test/app:1.0
        command: [sleep, '86400']
      nodeSelector: {accelerator: tesla-t4}
