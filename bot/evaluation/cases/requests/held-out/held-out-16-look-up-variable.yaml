question: what bucket is photo-archive writing to these days?
group: question
runbooks: runbooks
cause: STORAGE_BUCKET in the ConfigMap photo-archive-env is media-cold-eu3.
evidence:
- media.cold.eu3
---
apiVersion: v1
kind: ConfigMap
metadata: {name: photo-archive-env}
data: {STORAGE_BUCKET: media-cold-eu3, STORAGE_REGION: eu-north-1, UPLOAD_CONCURRENCY: '4'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: photo-archive}
spec:
  replicas: 1
  selector: {matchLabels: {app: photo-archive}}
  template:
    metadata: {labels: {app: photo-archive}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: photo-archive
        image: lab.test/app:1.0
        command: [sleep, '86400']
        envFrom: [{configMapRef: {name: photo-archive-env}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: captions}
spec:
  replicas: 1
  selector: {matchLabels: {app: captions}}
  template:
    metadata: {labels: {app: captions}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: captions
        image: lab.test/app:1.0
        command: [sleep, '86400']
