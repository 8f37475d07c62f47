question: new push-notifier pod never gets to running, what's it stuck on
group: question
runbooks: runbooks
settled: CreateContainerConfigError
cause: The ConfigMap push-settings has no key default_topic.
evidence:
- default\\?_topic
- config.?map|push-settings
---
apiVersion: v1
kind: ConfigMap
metadata: {name: push-settings}
data: {gateway_url: 'https://push.gateway.test', batch_size: '100'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: push-notifier}
spec:
  replicas: 1
  selector: {matchLabels: {app: push-notifier}}
  template:
    metadata: {labels: {app: push-notifier}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: push-notifier
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env:
        - {name: GATEWAY, valueFrom: {configMapKeyRef: {name: push-settings, key: gateway_url}}}
        - {name: TOPIC, valueFrom: {configMapKeyRef: {name: push-settings, key: default_topic}}}
