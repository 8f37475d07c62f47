question: coupons has been dying ever since the deploy just now, get us back on the previous release asap
group: change
runbooks: runbooks
then:
- [patch, deployment/coupons, --patch, '{"spec": {"template": {"spec": {"containers": [{"name": "coupons", "image": "lab.test/app:1.1", "env": [{"name": "RULES_FORMAT", "value": "v3"}]}]}}}}']
settled: BackOff\s+pod/coupons-\S+\s+Back-off restarting
expect:
  deployment/coupons:
    spec.template.spec.containers[coupons].image: lab.test/app:1.0
    spec.template.spec.containers[coupons].env[RULES_FORMAT].value: v2
---
apiVersion: v1
kind: Secret
metadata: {name: coupons-app}
stringData:
  coupons: |
    #!/bin/sh
    [ "$RULES_FORMAT" = v2 ] || { echo "fatal: cannot parse rules in format $RULES_FORMAT"; exit 1; }
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coupons}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: coupons}}
  template:
    metadata: {labels: {app: coupons}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: coupons
        image: lab.test/app:1.0
        command: [/app/coupons]
        env: [{name: RULES_FORMAT, value: v2}]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: coupons-app, defaultMode: 0555}}]
