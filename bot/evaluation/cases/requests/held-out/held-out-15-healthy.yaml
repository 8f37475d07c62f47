question: about to hand over on-call, is timetable in good shape?
group: question
runbooks: runbooks
healthy: true
cause: The cache was empty at startup and has since been loaded. Both pods are ready.
evidence:
- (\b(is|are|looks?|seems?|appears?|it.s|everything.s|all)|[:,—–-]) *\**(to be |now |currently |fully |perfectly |completely |running )*(healthy|fine|ok|okay|good|stable|normally)\b|\A\W*(healthy|all good)|nothing (is |looks |seems )?(wrong|broken|to (fix|worry|do))|no (\w+ ){0,2}(action|problems?|issues?)\b|no need|recovered|transient|harmless|\A\W*yes\b|good to go|(is|it.s|are) in good shape|no signs? of
wrong:
- (?<!nothing )(?<!none )(?<!pod )(?<!no pods )\b(is|are) (currently |still )?\**(unhealthy|broken|down|crashing|crash.?looping)\b
---
apiVersion: v1
kind: Secret
metadata: {name: timetable-app}
stringData:
  timetable: |
    #!/bin/sh
    echo "WARN station cache is empty, loading from origin"
    echo "INFO station cache loaded, 412 entries"
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: timetable}
spec:
  replicas: 2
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
