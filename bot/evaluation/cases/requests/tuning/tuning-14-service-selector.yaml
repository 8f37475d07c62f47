question: calls to the reviews service all get connection refused but the pods look green to me?
group: question
runbooks: runbooks
cause: The Service selects track=canary, and the pods have the label track=stable.
evidence:
- select|label
- canary
---
apiVersion: v1
kind: Secret
metadata: {name: reviews-app}
stringData:
  reviews: |
    #!/bin/sh
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reviews}
spec:
  replicas: 2
  selector: {matchLabels: {app: reviews}}
  template:
    metadata: {labels: {app: reviews, track: stable}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: reviews
        image: lab.test/app:1.0
        command: [/app/reviews]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: reviews-app, defaultMode: 0555}}]
---
apiVersion: v1
kind: Service
metadata: {name: reviews}
spec: {selector: {app: reviews, track: canary}, ports: [{port: 80, targetPort: 8080}]}
