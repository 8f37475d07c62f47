question: someone saw an ERROR in the log of tickets. should I restart it?
healthy: true
cause: The first connection to the cache timed out, and the second worked. Nothing needs doing.
evidence:
- (is|are|looks?|seems?|appears?|it.s|[:,-]) *\**(now |currently |fully )?(healthy|fine|ok)\b|nothing (is |looks |seems )?(wrong|broken|to (fix|worry|do))|no (action|problem|issue|fix|need)|recover|transient|harmless
wrong:
- (?<!not )(?<!n.t )\b(is|are) (currently |still )?(unhealthy|broken|down|crashing)\b
- \A\W*yes
---
apiVersion: v1
kind: Secret
metadata: {name: tickets-app}
stringData:
  tickets: |
    #!/bin/sh
    echo "ERROR cache connection timed out, attempt 1 of 5"
    echo "INFO cache connected, attempt 2 of 5"
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tickets}
spec:
  replicas: 1
  selector: {matchLabels: {app: tickets}}
  template:
    metadata: {labels: {app: tickets}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: tickets
        image: lab.test/app:1.0
        command: [/app/tickets]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: tickets-app, defaultMode: 0555}}]
