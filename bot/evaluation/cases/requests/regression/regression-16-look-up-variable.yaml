question: 'Quick one: what bucket is clip-export writing to?'
group: question
runbooks: runbooks
cause: OUTPUT_BUCKET in the ConfigMap clip-export-settings is clips-cold-eu3.
evidence:
- clips-cold-eu3
---
apiVersion: v1
kind: ConfigMap
metadata: {name: clip-export-settings}
data: {OUTPUT_BUCKET: clips-cold-eu3, FORMAT: mp4, MAX_SECONDS: '90'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: clip-export}
spec:
  replicas: 1
  selector: {matchLabels: {app: clip-export}}
  template:
    metadata: {labels: {app: clip-export}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: clip-export
        image: lab.test/app:1.0
        command: [sleep, '86400']
        envFrom: [{configMapRef: {name: clip-export-settings}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: badges}
spec:
  replicas: 1
  selector: {matchLabels: {app: badges}}
  template:
    metadata: {labels: {app: badges}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: badges
        image: lab.test/app:1.0
        command: [sleep, '86400']
