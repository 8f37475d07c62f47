namespace: shop-147
target: deployment/inventory
question: can you take a look at inventory, tracebacks in the log
healthy: true
settled: \A(?=[\s\S]*pod/inventory\S*\s+1/1\s+Running\s+0\s+([3-9]\ds|\d{3}s|\d+[mh]))
cause: 'Nothing is wrong: an occasional optimistic-lock conflict is retried and commits on the second attempt; no reservation fails.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: inventory-app
stringData:
  inventory: |
    #!/bin/sh
    t() { date -u '+%Y-%m-%d %H:%M:%S'; }
    i=0; p=40112
    up() { mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w; }
    up
    cat <<E
    [$(t): INFO/MainProcess] celery@inventory ready.
    E
    while :; do
    i=$((i+1)); p=$((32768+RANDOM%28000))
    cat <<E
    [$(t): WARNING/ForkPoolWorker-2] reserve_stock[$p] attempt 1/5 raised
    Traceback (most recent call last):
      File "/srv/inventory/tasks.py", line 57, in reserve_stock
        session.commit()
      File "/usr/lib/python3.12/site-packages/sqlalchemy/orm/persistence.py", line 948, in _emit_update_statements
        raise orm_exc.StaleDataError(
    sqlalchemy.orm.exc.StaleDataError: UPDATE statement on table 'stock' expected to update 1 row(s); 0 were matched.
    [$(t): INFO/ForkPoolWorker-2] reserve_stock[$p] row version changed, reloaded; attempt 2/5 succeeded in 0.031s
    [$(t): INFO/MainProcess] tasks succeeded=$((900+RANDOM%99)) retried=1 failed=0 queue_depth=0
    E
    sleep 20
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inventory
spec:
  replicas: 1
  selector:
    matchLabels:
      app: inventory
  template:
    metadata:
      labels:
        app: inventory
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: inventory
        image: lab.test/app:1.0
        command:
        - /app/inventory
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        ports:
        - name: main
          containerPort: 8080
        readinessProbe:
          periodSeconds: 5
          timeoutSeconds: 3
          httpGet:
            path: /healthz
            port: 8080
      volumes:
      - name: app
        secret:
          secretName: inventory-app
          defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: inventory
spec:
  selector:
    app: inventory
  ports:
  - name: main
    port: 80
    targetPort: 8080
