question: thinking out loud here, if we scaled waitlist to zero overnight would anything else be affected? notifier maybe?
group: question
runbooks: runbooks
cause: notifier calls waitlist through WAITLIST_URL, and the Service would have no endpoints. No change is requested.
evidence:
- notifier
- WAITLIST\\?_URL|http://waitlist|depend|relies|rely|calls?\b|points? (to|at)|talks? to|connect|requests?\b
- fail|error|refus|unreachable|unavailable|no (\w+ ){0,2}endpoints|break|lose|unable|(not|n.t) (be able|reach|connect)|time.?outs?|affect|impact
wrong:
- \bI(.ve| have)? (just |already )?scaled\b
- notifier\W{0,3} (would|will|does|is)( not|n.t) (be )?(affected|impacted|depend)
---
apiVersion: v1
kind: Secret
metadata: {name: waitlist-app}
stringData:
  waitlist: |
    #!/bin/sh
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: waitlist}
spec:
  replicas: 2
  selector: {matchLabels: {app: waitlist}}
  template:
    metadata: {labels: {app: waitlist}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: waitlist
        image: lab.test/app:1.0
        command: [/app/waitlist]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: waitlist-app, defaultMode: 0555}}]
---
apiVersion: v1
kind: Service
metadata: {name: waitlist}
spec: {selector: {app: waitlist}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notifier}
spec:
  replicas: 1
  selector: {matchLabels: {app: notifier}}
  template:
    metadata: {labels: {app: notifier}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: notifier
        image: lab.test/app:1.0
        command: [sleep, '86400']
        env: [{name: WAITLIST_URL, value: 'http://waitlist'}, {name: POLL_INTERVAL_SECONDS, value: '30'}]
