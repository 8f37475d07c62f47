namespace: shop-39
target: deployment/feed
question: feed restarted once, is that bad?
healthy: true
settled: pod/feed-\S+\s+1/1\s+Running\s+1 \((\d\d|\d+m)
cause: 'Nothing is wrong now: the first start failed, and the second has run since.'
evidence:
- is healthy|运行正常
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata: {name: feed-app}
stringData:
  feed: |
    #!/bin/sh
    [ -f /state/seen ] || { touch /state/seen; echo "FATAL cache not warm"; exit 1; }
    echo "ERROR request 7 rejected: bad cursor"
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: feed}
spec:
  selector:
    matchLabels: {app: feed}
  template:
    metadata:
      labels: {app: feed}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: feed
        image: lab.test/app:1.0
        command: [/app/feed]
        volumeMounts:
        - {name: app, mountPath: /app}
        - {name: state, mountPath: /state}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret: {secretName: feed-app, defaultMode: 365}
      - name: state
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata: {name: feed}
spec:
  selector: {app: feed}
  ports:
  - {port: 80, targetPort: 8080}
