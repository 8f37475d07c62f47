question: ledger-sync keeps running out of db connections, let its pool go up to 24
group: change
runbooks: runbooks
expect:
  deployment/ledger-sync:
    spec.template.spec.containers[ledger-sync].env[DB_POOL_MAX].value: '24'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger-sync}
spec:
  replicas: 1
  selector: {matchLabels: {app: ledger-sync}}
  template:
    metadata: {labels: {app: ledger-sync}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ledger-sync
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env: [{name: DB_POOL_MIN, value: '2'}, {name: DB_POOL_MAX, value: '8'}, {name: BATCH_SIZE, value: '100'}]
