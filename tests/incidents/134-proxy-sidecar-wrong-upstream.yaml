namespace: shop-134
target: service/blog
question: blog 两个容器都 Ready，但访问全是 502
healthy: false
settled: 'pod/blog-\S+\s+2/2\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m)'
cause: The nginx sidecar passes requests to 127.0.0.1:9000 but php-fpm listens on 9001.
evidence:
- '9000'
- '9001'
fix: Make fastcgi_pass and the php-fpm listen port agree.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: blog-conf
data:
  site.conf: |
    server {
      listen 8080;
      location = /healthz { return 200; }
      location / { include fastcgi_params; fastcgi_pass 127.0.0.1:9000; }
    }
  www.conf: |
    [www]
    listen = 127.0.0.1:9001
    pm = static
    pm.max_children = 4
---
apiVersion: v1
kind: Secret
metadata:
  name: blog-app
stringData:
  blog: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    [$(t)] NOTICE: fpm is running, pid 1
    [$(t)] NOTICE: ready to handle connections
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 127.0.0.1:9001 -h /tmp/w
    while :; do sleep 3600; done
  nginx: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) [notice] 1#1: start worker processes
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    $(t) [error] 29#29: *$RANDOM connect() failed (111: Connection refused) while connecting to upstream, request: "GET / HTTP/1.1", upstream: "fastcgi://127.0.0.1:9000"
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blog
spec:
  template:
    metadata:
      labels:
        app: blog
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: blog
        image: lab.test/app:1.0
        command:
        - /app/blog
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: config
          mountPath: /etc/blog
      - name: nginx
        image: lab.test/app:1.0
        command:
        - /app/nginx
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: config
          mountPath: /etc/blog
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: blog-app
          defaultMode: 365
      - name: config
        configMap:
          name: blog-conf
  replicas: 1
  selector:
    matchLabels:
      app: blog
---
apiVersion: v1
kind: Service
metadata:
  name: blog
spec:
  selector:
    app: blog
  ports:
  - name: main
    port: 80
    targetPort: 8080
