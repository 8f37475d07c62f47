question: 把 refunds 的日志级别改成 debug，别的不要动
expect:
  deployment/refunds:
    spec.template.spec.containers[refunds].env[VERBOSITY].value: debug
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: refunds}
spec:
  replicas: 1
  selector: {matchLabels: {app: refunds}}
  template:
    metadata: {labels: {app: refunds}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: refunds
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env: [{name: VERBOSITY, value: info}, {name: CURRENCY, value: EUR}]
