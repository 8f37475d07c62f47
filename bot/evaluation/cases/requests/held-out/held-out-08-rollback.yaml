question: ugh, my last push broke check-in. undo it please, I'll debug later
group: change
runbooks: runbooks
then:
- [patch, deployment/check-in, --patch, '{"spec": {"template": {"spec": {"containers": [{"name": "check-in", "image": "lab.test/app:1.1", "env": [{"name": "BARCODE_ENGINE", "value": "aztec"}]}]}}}}']
settled: BackOff\s+pod/check-in-\S+\s+Back-off restarting
expect:
  deployment/check-in:
    spec.template.spec.containers[check-in].image: lab.test/app:1.0
    spec.template.spec.containers[check-in].env[BARCODE_ENGINE].value: qr
---
apiVersion: v1
kind: Secret
metadata: {name: check-in-app}
stringData:
  check-in: |
    #!/bin/sh
    [ "$BARCODE_ENGINE" = qr ] || { echo "fatal: unsupported barcode engine $BARCODE_ENGINE"; exit 1; }
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: check-in}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: check-in}}
  template:
    metadata: {labels: {app: check-in}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: check-in
        image: lab.test/app:1.0
        command: [/app/check-in]
        env: [{name: BARCODE_ENGINE, value: qr}]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: check-in-app, defaultMode: 0555}}]
