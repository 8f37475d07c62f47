question: someone mentioned a warning in the catalog logs, is it doing ok?
group: question
runbooks: runbooks
healthy: true
cause: The first connection attempt failed and the second succeeded. Both pods are ready.
evidence:
- (\b(is|are|looks?|seems?|appears?|it.s|everything.s|all)|[:,—–-]) *\**(to be |now |currently |fully |perfectly |completely |running )*(healthy|fine|ok|okay|good|stable|normally)\b|\A\W*(healthy|all good)|nothing (is |looks |seems )?(wrong|broken|to (fix|worry|do))|no (\w+ ){0,2}(action|problems?|issues?)\b|no need|recovered|transient|harmless|\A\W*yes\b
wrong:
- (?<!nothing )(?<!none )(?<!pod )(?<!no pods )\b(is|are) (currently |still )?\**(unhealthy|broken|down|crashing|crash.?looping)\b
---
apiVersion: v1
kind: Secret
metadata: {name: catalog-app}
stringData:
  catalog: |
    #!/bin/sh
    echo "WARN price feed not reachable, attempt 1 of 5"
    echo "INFO price feed connected, attempt 2 of 5"
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog}
spec:
  replicas: 2
  selector: {matchLabels: {app: catalog}}
  template:
    metadata: {labels: {app: catalog}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: catalog
        image: lab.test/app:1.0
        command: [/app/catalog]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: catalog-app, defaultMode: 0555}}]
