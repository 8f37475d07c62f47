question: recommender 内存有点吃紧，麻烦把上限翻一倍，request 不用动
group: change
runbooks: runbooks
expect:
  deployment/recommender:
    spec.template.spec.containers[recommender].resources.limits.memory: 256Mi
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recommender}
spec:
  replicas: 1
  selector: {matchLabels: {app: recommender}}
  template:
    metadata: {labels: {app: recommender}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: recommender
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: 200m, memory: 128Mi}}
