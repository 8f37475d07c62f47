question: we need three session-store pods before the sale starts, can you sort that out?
group: change
runbooks: runbooks
expect:
  statefulset/session-store:
    spec.replicas: 3
---
apiVersion: v1
kind: Service
metadata: {name: session-store}
spec: {clusterIP: None, selector: {app: session-store}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: session-store}
spec:
  replicas: 2
  serviceName: session-store
  selector: {matchLabels: {app: session-store}}
  template:
    metadata: {labels: {app: session-store}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: session-store
        image: lab.test/app:1.0
        command: [sleep, '86400']
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: banners}
spec:
  replicas: 1
  selector: {matchLabels: {app: banners}}
  template:
    metadata: {labels: {app: banners}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: banners
        image: lab.test/app:1.0
        command: [sleep, '86400']
