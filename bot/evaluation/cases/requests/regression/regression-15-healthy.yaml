question: 交班前确认下，drm-license 日志里有条报错，它现在有没有问题？
group: question
runbooks: runbooks
healthy: true
cause: The first handshake timed out and the second succeeded. Both pods are ready.
evidence:
- (?<![不否])(?<!不太)(正常|健康)|(?<!有)没有?(发现)?(什么|任何|明显)?(问题|异常)|未(发现|见)(任何|明显)?(问题|异常)|无(异常|问题|需)|已经?(自行|自动)?恢复|状态良好|不(用|必|需要)(担心|处理)
- '[\u4e00-\u9fff]{2}'
wrong:
- (目前|现在|当前|仍然?)(处于)?(不健康|不正常|不可用|有问题|存在问题|有故障)
---
apiVersion: v1
kind: Secret
metadata: {name: drm-license-app}
stringData:
  drm-license: |
    #!/bin/sh
    echo "ERROR key server handshake timed out, attempt 1 of 3"
    echo "INFO key server connected, attempt 2 of 3"
    echo "INFO listening on :8080"
    exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: drm-license}
spec:
  replicas: 2
  selector: {matchLabels: {app: drm-license}}
  template:
    metadata: {labels: {app: drm-license}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: drm-license
        image: lab.test/app:1.0
        command: [/app/drm-license]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, secret: {secretName: drm-license-app, defaultMode: 0555}}]
