namespace: shop-138
target: statefulset/feed
question: feed-0 has a restart and probe warnings, should I roll back?
healthy: true
settled: 'pod/feed-0\s+1/1\s+Running\s+1 '
cause: 'Nothing is wrong now: the first start lost a leader lease and exited once, and the pod has been ready since.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: feed-app
stringData:
  feed: |
    #!/bin/sh
    if [ ! -f /state/seen ]; then touch /state/seen; sleep 7; echo "FATAL leader lease still held by the previous instance, exiting to retry" >&2; exit 1; fi
    echo "INFO leader lease acquired"
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: feed
spec:
  replicas: 1
  serviceName: feed
  selector:
    matchLabels:
      app: feed
  template:
    metadata:
      labels:
        app: feed
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: feed
        image: lab.test/app:1.0
        command:
        - /app/feed
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: state
          mountPath: /state
      volumes:
      - name: app
        secret:
          secretName: feed-app
          defaultMode: 365
      - name: state
        emptyDir: {}
