namespace: shop-166
target: deployment/storefront
question: storefront nginx full of [error] and 429s, are we turning shoppers away?
healthy: true
settled: \A(?=[\s\S]*pod/storefront-\S+\s+1/1\s+Running)
cause: 'Nothing is wrong: the rate limit rejects one scraper as intended, while all other clients get 200.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: storefront-app
stringData:
  storefront: |
    #!/bin/sh
    trap "exit 0" TERM
    t() { date -u "+%Y/%m/%d %H:%M:%S"; }
    cat <<EOF
    $(t) [notice] 1#1: start worker processes
    EOF
    mkdir -p /tmp/www; echo ok > /tmp/www/healthz; httpd -p 8080 -h /tmp/www
    i=0
    while :; do
    i=$((i+1))
    for n in 1 2; do
    cat <<EOF
    $(t) [error] 29#29: *$((i*40+n)) limiting requests, excess: 20.$((100+RANDOM%800)) by zone "per_ip", client: 203.0.113.77, request: "GET /products?page=$((i*50+n)) HTTP/1.1"
    203.0.113.77 - - [$(t)] "GET /products?page=$((i*50+n)) HTTP/1.1" 429 169 "-" "Scrapy/2.11"
    198.51.100.$((RANDOM%250)) - - [$(t)] "GET /cart HTTP/1.1" 200 5120 "-" "Mozilla/5.0 (iPhone)"
    192.0.2.$((RANDOM%250)) - - [$(t)] "POST /checkout HTTP/1.1" 200 811 "-" "Mozilla/5.0 (Windows NT 10.0)"
    EOF
    done
    sleep 10 & wait $!
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 1
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: storefront
        image: lab.test/app:1.0
        command:
        - /app/storefront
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
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
          initialDelaySeconds: 3
      volumes:
      - name: app
        secret:
          secretName: storefront-app
          defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector:
    app: storefront
  ports:
  - name: main
    port: 80
    targetPort: 8080
