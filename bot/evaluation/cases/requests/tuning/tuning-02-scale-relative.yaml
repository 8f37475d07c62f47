question: 晚高峰快到了，cart 再多加两个副本吧
group: change
runbooks: runbooks
expect:
  deployment/cart:
    spec.replicas: 4
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  replicas: 2
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: cart
        image: lab.test/app:1.0
        command: [sleep, '86400']
