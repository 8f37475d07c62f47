question: Mobile says nothing answers on the autocomplete service. No crashes, no restarts. What are we missing?
group: question
runbooks: runbooks
cause: The Service selects app=typeahead, and the pods have the label app=autocomplete.
evidence:
- select|label
- typeahead
---
apiVersion: v1
kind: Secret
metadata: {name: autocomplete-app}
stringData:
  autocomplete: |
    #!/bin/sh
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: autocomplete}
spec:
  replicas: 2
  selector: {matchLabels: {app: autocomplete}}
  template:
    metadata: {labels: {app: autocomplete, tier: backend}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: autocomplete
        image: lab.test/app:1.0
        command: [/app/autocomplete]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: autocomplete-app, defaultMode: 0555}}]
---
apiVersion: v1
kind: Service
metadata: {name: autocomplete}
spec: {selector: {app: typeahead, tier: backend}, ports: [{port: 80, targetPort: 8080}]}
