question: other teams say they can't reach bookings, but its pod is up
cause: The Service selects app=booking, and the pods are labelled app=bookings.
evidence:
- selector|selects|label
- \bbooking\b
---
apiVersion: v1
kind: Secret
metadata: {name: bookings-app}
stringData:
  bookings: |
    #!/bin/sh
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: bookings}
spec:
  replicas: 1
  selector: {matchLabels: {app: bookings}}
  template:
    metadata: {labels: {app: bookings}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: bookings
        image: lab.test/app:1.0
        command: [/app/bookings]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: bookings-app, defaultMode: 0555}}]
---
apiVersion: v1
kind: Service
metadata: {name: bookings}
spec: {selector: {app: booking}, ports: [{port: 80, targetPort: 8080}]}
