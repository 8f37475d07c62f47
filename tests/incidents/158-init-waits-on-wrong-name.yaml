namespace: shop-158
target: deployment/returns
question: returns 停在 Init:1/2 半天了，也不重启也不报错
healthy: false
settled: \A(?=[\s\S]*pod/returns-\S+\s+0/1\s+Init:1/2\s+0\s+([2-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/pg\S*\s+1/1\s+Running)
cause: Init container wait-for-db loops on the host returns-postgres, for which there is no Service; the database Service is returns-db.
evidence:
- returns-postgres
- returns-db|missing|not found|(not|n.t|never) (\w+ )?(exist|find|found|set|defin|present|have|contain|creat|resolv)|\bno\b|non-?existent|absent|lack|unset|unknown|remov|drop|delet|typo|不存在|缺|找不到|未找到|没有|未设置|删|移除
fix: Set DB_HOST to returns-db.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pg
spec:
  replicas: 1
  selector:
    matchLabels:
      app: pg
  template:
    metadata:
      labels:
        app: pg
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: pg
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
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
---
apiVersion: v1
kind: Service
metadata:
  name: returns-db
spec:
  selector:
    app: pg
  ports:
  - name: main
    port: 5432
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: returns-app
stringData:
  wait: |
    #!/bin/sh
    until timeout 3 nc -z "$DB_HOST" 5432 2>/dev/null; do echo "$DB_HOST:5432 - no response"; sleep 5; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: returns
spec:
  replicas: 1
  selector:
    matchLabels:
      app: returns
  template:
    metadata:
      labels:
        app: returns
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: returns
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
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
      initContainers:
      - name: render-config
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        - echo "WARN no overrides found, using defaults"
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
      - name: wait-for-db
        image: lab.test/app:1.0
        command:
        - /app/wait
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        env:
        - name: DB_HOST
          value: returns-postgres
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        secret:
          secretName: returns-app
          defaultMode: 365
