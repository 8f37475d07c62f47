namespace: shop-148
target: statefulset/repricer
question: repricer-1 does nothing but print "failed to acquire lock". deadlock? should I kill it
healthy: true
settled: \A(?=[\s\S]*pod/repricer-0\S*\s+1/1\s+Running\s+0\s+([3-9]\ds|\d{3}s|\d+[mh]))(?=[\s\S]*pod/repricer-1\S*\s+1/1\s+Running\s+0\s+([3-9]\ds|\d{3}s|\d+[mh]))
cause: 'Nothing is wrong: repricer-0 is the elected leader and works; repricer-1 is the standby that keeps trying for the lock.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: repricer-app
stringData:
  repricer: |
    #!/bin/sh
    t() { date -u '+%m%d %H:%M:%S.000000'; }
    i=0; p=40112
    up() { mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w; }
    up
    cat <<E
    I$(t) 1 leaderelection.go:250] attempting to acquire leader lock repricer
    E
    if [ "$(hostname)" = repricer-0 ]; then
    cat <<E
    I$(t) 1 leaderelection.go:260] successfully acquired lock repricer
    E
    while :; do
    i=$((i+1)); p=$((32768+RANDOM%28000))
    cat <<E
    I$(t) 1 controller.go:114] reconciled 212 price lists in $((80+RANDOM%40))ms
    E
    sleep 10
    done
    fi
    while :; do
    i=$((i+1)); p=$((32768+RANDOM%28000))
    cat <<E
    E$(t) 1 leaderelection.go:369] failed to acquire lock repricer: held by repricer-0 and has not yet expired
    E
    sleep 5
    done
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: repricer
spec:
  replicas: 2
  selector:
    matchLabels:
      app: repricer
  template:
    metadata:
      labels:
        app: repricer
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: repricer
        image: lab.test/app:1.0
        command:
        - /app/repricer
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
          secretName: repricer-app
          defaultMode: 365
  serviceName: repricer
  podManagementPolicy: Parallel
---
apiVersion: v1
kind: Service
metadata:
  name: repricer
spec:
  selector:
    app: repricer
  ports:
  - name: main
    port: 80
    targetPort: 8080
