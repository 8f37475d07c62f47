question: thumbnails has been crashing since this morning's config change, why?
then:
- [patch, configmap/thumbnails-settings, --patch, '{"data": {"OUTPUT_FORMAT": "wepb"}}']
- [rollout, restart, deployment/thumbnails]
settled: BackOff\s+pod/thumbnails-\S+\s+Back-off restarting
cause: OUTPUT_FORMAT in the ConfigMap thumbnails-settings is "wepb", a slip for "webp".
evidence: [wepb, webp]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: thumbnails-settings}
data: {OUTPUT_FORMAT: webp, QUALITY: '80'}
---
apiVersion: v1
kind: Secret
metadata: {name: thumbnails-app}
stringData:
  thumbnails: |
    #!/bin/sh
    [ "$OUTPUT_FORMAT" = webp ] || { echo "fatal: no encoder for $OUTPUT_FORMAT (have: jpeg, png, webp)"; exit 1; }
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: thumbnails}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: thumbnails}}
  template:
    metadata: {labels: {app: thumbnails}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: thumbnails
        image: lab.test/app:1.0
        command: [/app/thumbnails]
        envFrom: [{configMapRef: {name: thumbnails-settings}}]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: thumbnails-app, defaultMode: 0555}}]
