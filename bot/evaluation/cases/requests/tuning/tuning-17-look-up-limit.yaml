question: 问一下，fraud-check 现在最多能用多少内存？
group: question
runbooks: runbooks
cause: The memory limit is 320Mi.
evidence:
- (?<!\d)320 ?(M|兆)
- '[\u4e00-\u9fff]{2}'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fraud-check}
spec:
  replicas: 1
  selector: {matchLabels: {app: fraud-check}}
  template:
    metadata: {labels: {app: fraud-check}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: fraud-check
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 10m, memory: 48Mi}, limits: {memory: 320Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: currency}
spec:
  replicas: 1
  selector: {matchLabels: {app: currency}}
  template:
    metadata: {labels: {app: currency}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: currency
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 96Mi}}
