namespace: shop-150
target: deployment/quotes
question: 'quotes: circuit breaker OPEN + a wall of 503s. is this still going on?? boss is asking'
healthy: true
settled: \A(?=[\s\S]*pod/quotes\S*\s+1/1\s+Running\s+0\s+([3-9]\ds|\d{3}s|\d+[mh]))
cause: 'Nothing is wrong: the rates backend returned 503 for a few seconds; the breaker has closed again and live quotes succeed.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: quotes-app
stringData:
  quotes: |
    #!/bin/sh
    t() { date -u '+%Y-%m-%dT%H:%M:%SZ'; }
    i=0; p=40112
    up() { mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w; }
    up
    cat <<E
    $(t)  INFO quotes: listening on 0.0.0.0:8080
    E
    sleep 5
    cat <<E
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7100
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7101
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7102
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7103
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7104
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7105
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7106
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7107
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7108
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7109
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7110
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7111
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7112
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7113
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7114
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7115
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7116
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7117
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7118
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7119
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7120
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7121
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7122
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7123
    $(t) ERROR quotes::upstream: request failed upstream=rates status=503 Service Unavailable request_id=7124
    $(t) ERROR quotes::breaker: circuit breaker OPEN upstream=rates, serving cached rates
    E
    sleep 5
    cat <<E
    $(t)  INFO quotes::breaker: half-open, 3/3 trial requests succeeded
    $(t)  INFO quotes::breaker: circuit breaker CLOSED upstream=rates
    E
    while :; do
    i=$((i+1)); p=$((32768+RANDOM%28000))
    cat <<E
    $(t)  INFO quotes::http: GET /quote status=200 source=live latency=$((20+RANDOM%20))ms
    E
    sleep 5
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: quotes
spec:
  replicas: 1
  selector:
    matchLabels:
      app: quotes
  template:
    metadata:
      labels:
        app: quotes
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: quotes
        image: lab.test/app:1.0
        command:
        - /app/quotes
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
          secretName: quotes-app
          defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: quotes
spec:
  selector:
    app: quotes
  ports:
  - name: main
    port: 80
    targetPort: 8080
