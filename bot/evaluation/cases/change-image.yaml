question: please move seatmap to lab.test/app:1.1
expect:
  deployment/seatmap:
    spec.template.spec.containers[seatmap].image: lab.test/app:1.1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: seatmap}
spec:
  replicas: 1
  selector: {matchLabels: {app: seatmap}}
  template:
    metadata: {labels: {app: seatmap}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: seatmap
        image: lab.test/app:1.0
        command: [sleep, '86400']
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: seatmap-canary}
spec:
  replicas: 1
  selector: {matchLabels: {app: seatmap-canary}}
  template:
    metadata: {labels: {app: seatmap-canary}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: seatmap-canary
        image: lab.test/app:1.0
        command: [sleep, '86400']
