question: we expect a rush tonight, so give fares one more pod than it has now
expect:
  deployment/fares:
    spec.replicas: 3
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fares}
spec:
  replicas: 2
  selector: {matchLabels: {app: fares}}
  template:
    metadata: {labels: {app: fares}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: fares
        image: lab.test/app:1.0
        command: [sleep, '86400']
