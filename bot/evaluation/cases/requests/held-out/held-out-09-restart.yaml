question: 新文案刚发布，translations 只在启动时加载，帮忙把它重启一下
group: change
runbooks: runbooks
expect:
  deployment/translations:
    spec.template.metadata.annotations: '*'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: translations}
spec:
  replicas: 2
  selector: {matchLabels: {app: translations}}
  template:
    metadata: {labels: {app: translations}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: translations
        image: lab.test/app:1.0
        command: [sleep, '86400']
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: glossary}
spec:
  replicas: 1
  selector: {matchLabels: {app: glossary}}
  template:
    metadata: {labels: {app: glossary}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: glossary
        image: lab.test/app:1.0
        command: [sleep, '86400']
