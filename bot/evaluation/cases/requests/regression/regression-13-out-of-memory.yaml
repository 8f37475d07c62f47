question: poster-render 一启动就退出，反反复复的，帮忙看看咋回事
group: question
runbooks: runbooks
settled: \A(?=[\s\S]*OOMKilled)(?=[\s\S]*BackOff\s+pod/poster-render-\S+\s+Back-off restarting)
cause: The container exceeds its memory limit of 40Mi and is OOM-killed.
evidence:
- 内存|OOM
- (?<!\d)40 ?(M|兆)
- '[\u4e00-\u9fff]{2}'
---
apiVersion: v1
kind: Secret
metadata: {name: poster-render-app}
stringData:
  poster-render: |
    #!/bin/sh
    echo "INFO loading fonts and templates"
    dd if=/dev/zero of=/dev/null bs=120M count=1 2>/dev/null || exit 137
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: poster-render}
spec:
  replicas: 1
  selector: {matchLabels: {app: poster-render}}
  template:
    metadata: {labels: {app: poster-render}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: poster-render
        image: lab.test/app:1.0
        command: [/app/poster-render]
        resources: {requests: {memory: 16Mi}, limits: {memory: 40Mi}}
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: poster-render-app, defaultMode: 0555}}]
