question: packager gets close to its memory cap on 4k titles, give it another 128Mi on top. leave the request as is
group: change
runbooks: runbooks
expect:
  deployment/packager:
    spec.template.spec.containers[packager].resources.limits.memory: 384Mi
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: packager}
spec:
  replicas: 1
  selector: {matchLabels: {app: packager}}
  template:
    metadata: {labels: {app: packager}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: packager
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: 200m, memory: 256Mi}}
