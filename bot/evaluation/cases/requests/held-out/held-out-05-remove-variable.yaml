question: we retired the old proxy last week, so webhooks shouldn't have LEGACY_PROXY_URL anymore. drop it?
group: change
runbooks: runbooks
expect:
  deployment/webhooks:
    spec.template.spec.containers[webhooks].env[LEGACY_PROXY_URL]: null
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhooks}
spec:
  replicas: 1
  selector: {matchLabels: {app: webhooks}}
  template:
    metadata: {labels: {app: webhooks}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: webhooks
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env: [{name: MAX_ATTEMPTS, value: '6'}, {name: LEGACY_PROXY_URL, value: 'http://proxy.corp.test:3128'}, {name: LOG_FORMAT, value: json}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: audit-trail}
spec:
  replicas: 1
  selector: {matchLabels: {app: audit-trail}}
  template:
    metadata: {labels: {app: audit-trail}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: audit-trail
        image: lab.test/app:1.0
        command: [sleep, '86400']
