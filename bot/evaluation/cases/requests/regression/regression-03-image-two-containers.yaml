question: can you move the metrics sidecar in playback up to 1.1? just the sidecar
group: change
runbooks: runbooks
expect:
  deployment/playback:
    spec.template.spec.containers[metrics-exporter].image: lab.test/app:1.1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: playback}
spec:
  replicas: 1
  selector: {matchLabels: {app: playback}}
  template:
    metadata: {labels: {app: playback}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: api
        image: lab.test/app:1.0
        command: [sleep, '86400']
      - name: metrics-exporter
        image: lab.test/app:1.0
        command: [sleep, '86400']
