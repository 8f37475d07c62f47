namespace: shop-160
target: statefulset/ratings
question: ratings-0 有重启记录还有 Warning，要不要回滚？
healthy: true
settled: pod/ratings-0\s+1/1\s+Running\s+2
cause: 'Nothing is wrong now: the container exited twice at first start while a lease was still held, then acquired it and is ready.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: ratings-app
stringData:
  main: |
    #!/bin/sh
    echo x >> /state/n
    [ $(wc -l < /state/n) -gt 2 ] || { echo "ERROR writer lease still held by previous owner, expires shortly; exiting to retry"; exit 1; }
    echo "INFO writer lease acquired"
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ratings
spec:
  replicas: 1
  serviceName: ratings
  selector:
    matchLabels:
      app: ratings
  template:
    metadata:
      labels:
        app: ratings
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ratings
        image: lab.test/app:1.0
        command:
        - /app/main
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - name: app
          mountPath: /app
        - name: state
          mountPath: /state
      volumes:
      - name: app
        secret:
          secretName: ratings-app
          defaultMode: 365
      - name: state
        emptyDir: {}
