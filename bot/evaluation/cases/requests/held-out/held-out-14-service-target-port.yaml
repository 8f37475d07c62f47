question: nobody can reach the profiles service since it was set up, yet no restarts and nothing odd in the logs. why?
group: question
runbooks: runbooks
cause: The Service has targetPort 9090, and the container listens on 8080.
evidence:
- (?<!\d)9090(?!\d)
- (?<!\d)8080(?!\d)
---
apiVersion: v1
kind: Secret
metadata: {name: profiles-app}
stringData:
  profiles: |
    #!/bin/sh
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: profiles}
spec:
  replicas: 2
  selector: {matchLabels: {app: profiles}}
  template:
    metadata: {labels: {app: profiles}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: profiles
        image: lab.test/app:1.0
        command: [/app/profiles]
        ports: [{containerPort: 8080}]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: profiles-app, defaultMode: 0555}}]
---
apiVersion: v1
kind: Service
metadata: {name: profiles}
spec: {selector: {app: profiles}, ports: [{port: 80, targetPort: 9090}]}
