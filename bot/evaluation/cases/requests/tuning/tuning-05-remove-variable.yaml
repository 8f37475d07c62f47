question: looks like I left TRACE_SQL on invoices after debugging yesterday, get rid of that var pls
group: change
runbooks: runbooks
expect:
  deployment/invoices:
    spec.template.spec.containers[invoices].env[TRACE_SQL]: null
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: invoices}
spec:
  replicas: 1
  selector: {matchLabels: {app: invoices}}
  template:
    metadata: {labels: {app: invoices}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: invoices
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env:
        - {name: CURRENCY, value: EUR}
        - {name: TRACE_SQL, value: 'true'}
        - {name: PAGE_SIZE, value: '50'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: newsletter}
spec:
  replicas: 1
  selector: {matchLabels: {app: newsletter}}
  template:
    metadata: {labels: {app: newsletter}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: newsletter
        image: lab.test/app:1.0
        command: [sleep, '86400']
