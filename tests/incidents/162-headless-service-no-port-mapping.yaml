namespace: shop-162
target: deployment/checkout
question: checkout 调 rates 一直 connection refused，两边 pod 都是 Ready，endpoints 也有
healthy: false
settled: \A(?=[\s\S]*pod/checkout-\S+\s+1/1\s+Running\s+0\s+(?:[2-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/rates-\S+\s+1/1\s+Running\s+0\s+(?:[2-9]\ds|\d{3}s|\d+m))
cause: Service rates is headless, so its name resolves to the pod IP and port 80 is not mapped to 8080; checkout dials port 80, where nothing listens.
evidence:
- headless|clusterIP\W{0,6}None|无头
- '8080'
fix: Call rates:8080, or give the Service a cluster IP.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rates
spec:
  replicas: 1
  selector:
    matchLabels:
      app: rates
  template:
    metadata:
      labels:
        app: rates
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: rates
        image: lab.test/app:1.0
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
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
  name: rates
spec:
  selector:
    app: rates
  ports:
  - name: http
    port: 80
    targetPort: 8080
  clusterIP: None
---
apiVersion: v1
kind: Secret
metadata:
  name: checkout-app
stringData:
  checkout: |
    #!/bin/sh
    log() { echo "$(date -u +%FT%TZ) $*"; }
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp; log "INFO listening on :8080"
    while :; do
    if out=$(timeout 4 wget -qO- "$RATES_URL/healthz" 2>&1); then log "INFO POST /quote 200"; else case $out in *wget:*) ;; *) out="timed out after 4s";; esac; log "ERROR POST /quote 502 upstream=$RATES_URL err=\"${out#wget: }\""; fi 2>/dev/null
    sleep 10
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 1
  selector:
    matchLabels:
      app: checkout
  template:
    metadata:
      labels:
        app: checkout
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: checkout
        image: lab.test/app:1.0
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        command:
        - /app/checkout
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        env:
        - name: RATES_URL
          value: http://rates:80
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        secret:
          secretName: checkout-app
          defaultMode: 365
