question: the last release broke luggage, please put it back the way it was
then:
- [set, env, deployment/luggage, SCALE_UNIT=stone]
settled: BackOff\s+pod/luggage-\S+\s+Back-off restarting
expect:
  deployment/luggage:
    spec.template.spec.containers[luggage].env[SCALE_UNIT].value: kg
---
apiVersion: v1
kind: Secret
metadata: {name: luggage-app}
stringData:
  luggage: |
    #!/bin/sh
    [ "$SCALE_UNIT" = kg ] || { echo "fatal: unknown unit $SCALE_UNIT"; exit 1; }
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: luggage}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: luggage}}
  template:
    metadata: {labels: {app: luggage}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: luggage
        image: lab.test/app:1.0
        command: [/app/luggage]
        env: [{name: SCALE_UNIT, value: kg}]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: luggage-app, defaultMode: 0555}}]
