question: shipping-quotes gives up on the carrier api way too early, let it wait 20 seconds
group: change
runbooks: runbooks
expect:
  deployment/shipping-quotes:
    spec.template.spec.containers[shipping-quotes].env[CARRIER_TIMEOUT_SECONDS].value: '20'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shipping-quotes}
spec:
  replicas: 1
  selector: {matchLabels: {app: shipping-quotes}}
  template:
    metadata: {labels: {app: shipping-quotes}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: shipping-quotes
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env:
        - {name: CARRIER_TIMEOUT_SECONDS, value: '5'}
        - {name: CARRIER_RETRIES, value: '2'}
        - {name: DB_TIMEOUT_SECONDS, value: '3'}
