question: profiles 的数据库连接老是不够用，连接池帮我调到 40
group: change
runbooks: runbooks
expect:
  deployment/profiles:
    spec.template.spec.containers[profiles].env[PG_POOL_SIZE].value: '40'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: profiles}
spec:
  replicas: 1
  selector: {matchLabels: {app: profiles}}
  template:
    metadata: {labels: {app: profiles}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: profiles
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env:
        - {name: PG_POOL_SIZE, value: '15'}
        - {name: PG_IDLE_SECONDS, value: '60'}
        - {name: HTTP_WORKERS, value: '8'}
