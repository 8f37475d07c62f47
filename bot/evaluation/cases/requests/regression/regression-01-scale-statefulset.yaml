question: The load test is over, so two chat-broker instances will do from here on. Please take it down to that.
group: change
runbooks: runbooks
expect:
  statefulset/chat-broker:
    spec.replicas: 2
---
apiVersion: v1
kind: Service
metadata: {name: chat-broker}
spec: {clusterIP: None, selector: {app: chat-broker}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: chat-broker}
spec:
  replicas: 3
  serviceName: chat-broker
  selector: {matchLabels: {app: chat-broker}}
  template:
    metadata: {labels: {app: chat-broker}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: chat-broker
        image: lab.test/app:1.0
        command: [sleep, '86400']
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trailers}
spec:
  replicas: 1
  selector: {matchLabels: {app: trailers}}
  template:
    metadata: {labels: {app: trailers}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: trailers
        image: lab.test/app:1.0
        command: [sleep, '86400']
