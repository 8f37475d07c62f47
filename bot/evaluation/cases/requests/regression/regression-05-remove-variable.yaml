question: We retired the outbound proxy last week, so subtitles shouldn't have HTTPS_PROXY set at all any more. Can you clean that up?
group: change
runbooks: runbooks
expect:
  deployment/subtitles:
    spec.template.spec.containers[subtitles].env[HTTPS_PROXY]: null
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: subtitles}
spec:
  replicas: 1
  selector: {matchLabels: {app: subtitles}}
  template:
    metadata: {labels: {app: subtitles}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: subtitles
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env:
        - {name: DEFAULT_LANGUAGE, value: en}
        - {name: HTTPS_PROXY, value: 'http://egress.corp.test:3128'}
        - {name: CACHE_SECONDS, value: '300'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ratings}
spec:
  replicas: 1
  selector: {matchLabels: {app: ratings}}
  template:
    metadata: {labels: {app: ratings}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ratings
        image: lab.test/app:1.0
        command: [sleep, '86400']
