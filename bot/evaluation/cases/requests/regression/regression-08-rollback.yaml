question: 刚上的那版 entitlements 起不来了，先退回上一版止血
group: change
runbooks: runbooks
then:
- [patch, deployment/entitlements, --patch, '{"spec": {"template": {"spec": {"containers": [{"name": "entitlements", "image": "lab.test/app:1.1", "env": [{"name": "TOKEN_ALGORITHM", "value": "es384"}]}]}}}}']
settled: BackOff\s+pod/entitlements-\S+\s+Back-off restarting
expect:
  deployment/entitlements:
    spec.template.spec.containers[entitlements].image: lab.test/app:1.0
    spec.template.spec.containers[entitlements].env[TOKEN_ALGORITHM].value: rs256
---
apiVersion: v1
kind: Secret
metadata: {name: entitlements-app}
stringData:
  entitlements: |
    #!/bin/sh
    [ "$TOKEN_ALGORITHM" = rs256 ] || { echo "fatal: no key for algorithm $TOKEN_ALGORITHM"; exit 1; }
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: entitlements}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: entitlements}}
  template:
    metadata: {labels: {app: entitlements}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: entitlements
        image: lab.test/app:1.0
        command: [/app/entitlements]
        env: [{name: TOKEN_ALGORITHM, value: rs256}]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: entitlements-app, defaultMode: 0555}}]
