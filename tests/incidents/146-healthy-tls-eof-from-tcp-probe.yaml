namespace: shop-146
target: deployment/tokens
question: tokens 每隔几秒就报 TLS handshake error，是不是证书过期了？
healthy: true
settled: \A(?=[\s\S]*pod/tokens\S*\s+1/1\s+Running\s+0\s+([3-9]\ds|\d{3}s|\d+[mh]))
cause: 'Nothing is wrong: the handshake EOF every five seconds is the TCP readiness probe opening and closing the TLS port; real TLS requests return 200.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: tokens-app
stringData:
  tokens: |
    #!/bin/sh
    t() { date -u '+%Y/%m/%d %H:%M:%S'; }
    i=0; p=40112
    up() { mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8443 -h /tmp/w; }
    gw=$(ip route | awk '/default/{print $3}'); gw=${gw:-10.42.0.1}
    up
    cat <<E
    $(t) loaded serving certificate CN=tokens, valid for 311 more days
    $(t) serving HTTPS on :8443
    E
    while :; do
    i=$((i+1)); p=$((32768+RANDOM%28000))
    cat <<E
    $(t) http: TLS handshake error from $gw:$p: EOF
    E
    if [ $((i%3)) = 0 ]; then
    cat <<E
    $(t) POST /v1/token 200 $((3+RANDOM%6))ms proto=TLSv1.3 client=checkout
    E
    fi
    sleep 5
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tokens
spec:
  replicas: 1
  selector:
    matchLabels:
      app: tokens
  template:
    metadata:
      labels:
        app: tokens
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: tokens
        image: lab.test/app:1.0
        command:
        - /app/tokens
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
          containerPort: 8443
        readinessProbe:
          periodSeconds: 5
          timeoutSeconds: 3
          tcpSocket:
            port: 8443
      volumes:
      - name: app
        secret:
          secretName: tokens-app
          defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: tokens
spec:
  selector:
    app: tokens
  ports:
  - name: main
    port: 8443
    targetPort: 8443
