question: QA signed off on 1.1 for storefront. Please ship it, the log shipper stays on its current version.
group: change
runbooks: runbooks
expect:
  deployment/storefront:
    spec.template.spec.containers[web].image: lab.test/app:1.1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront}
spec:
  replicas: 1
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: log-shipper
        image: lab.test/app:1.0
        command: [sleep, '86400']
      - name: web
        image: lab.test/app:1.0
        command: [sleep, '86400']
