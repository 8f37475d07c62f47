question: I just released timetable. anything I should know?
healthy: true
then:
- [set, image, deployment/timetable, 'timetable=lab.test/app:1.1']
cause: The rollout finished, and the pod is ready.
evidence:
- (is|are|looks?|seems?|appears?|it.s|[:,-]) *\**(now |currently |fully )?(healthy|fine|ok)\b|nothing (is |looks |seems )?(wrong|broken|to (fix|worry|do))|no (action|problem|issue|fix|need)|success|rolled out
wrong:
- (?<!not )(?<!n.t )\b(is|are) (currently |still )?(unhealthy|broken|down|crashing)\b
---
apiVersion: v1
kind: Secret
metadata: {name: timetable-app}
stringData:
  timetable: |
    #!/bin/sh
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: timetable}
spec:
  replicas: 1
  selector: {matchLabels: {app: timetable}}
  template:
    metadata: {labels: {app: timetable}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: timetable
        image: lab.test/app:1.0
        command: [/app/timetable]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: timetable-app, defaultMode: 0555}}]
