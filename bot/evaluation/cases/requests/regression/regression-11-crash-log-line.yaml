question: Restart count on watchlist keeps climbing. Can you tell me what's behind it?
group: question
runbooks: runbooks
settled: \A(?=[\s\S]*BackOff\s+pod/watchlist-\S+\s+Back-off restarting)(?=[\s\S]*pod/credits-\S+\s+1/1\s+Running)
cause: The process exits because the database migration 0058_add_position has not been applied.
evidence:
- migrat|0058
- appl(y|ied)|missing|pending|\b(run|ran)\b
---
apiVersion: v1
kind: Secret
metadata: {name: watchlist-app}
stringData:
  watchlist: |
    #!/bin/sh
    echo "INFO connected to the database"
    echo "fatal: migration 0058_add_position has not been applied"
    exit 1
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: watchlist}
spec:
  replicas: 1
  selector: {matchLabels: {app: watchlist}}
  template:
    metadata: {labels: {app: watchlist}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: watchlist
        image: lab.test/app:1.0
        command: [/app/watchlist]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: watchlist-app, defaultMode: 0555}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: credits}
spec:
  replicas: 1
  selector: {matchLabels: {app: credits}}
  template:
    metadata: {labels: {app: credits}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: credits
        image: lab.test/app:1.0
        command: [sleep, '86400']
