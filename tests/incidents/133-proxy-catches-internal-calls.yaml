namespace: shop-133
target: deployment/tracking
question: tracking gets 403 from depot. who changed permissions on depot?
healthy: false
settled: '\A(?=[\s\S]*pod/tracking-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/depot-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))'
cause: HTTP_PROXY is set and NO_PROXY does not cover cluster names, so calls to depot go to the egress proxy, which denies them.
evidence:
- NO_PROXY
- depot
fix: Add depot and .svc.cluster.local to NO_PROXY.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: network-env
data:
  HTTP_PROXY: http://egress:3128
  HTTPS_PROXY: http://egress:3128
  NO_PROXY: localhost,127.0.0.1
---
apiVersion: v1
kind: Secret
metadata:
  name: depot-app
stringData:
  depot: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO listening on :8080
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do sleep 3600; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: depot
spec:
  template:
    metadata:
      labels:
        app: depot
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: depot
        image: lab.test/app:1.0
        command:
        - /app/depot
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
          secretName: depot-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: depot
---
apiVersion: v1
kind: Service
metadata:
  name: depot
spec:
  selector:
    app: depot
  ports:
  - name: main
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: egress-app
stringData:
  egress: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t)| Accepting HTTP Socket connections at [::]:3128
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 3128 -h /tmp/w
    while :; do
    cat <<END
    $(date +%s).114 0 TCP_DENIED/403 3912 GET http://depot/parcels - HIER_NONE/- text/html
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: egress
spec:
  template:
    metadata:
      labels:
        app: egress
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: egress
        image: lab.test/app:1.0
        command:
        - /app/egress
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
        - containerPort: 3128
        readinessProbe:
          httpGet:
            path: /healthz
            port: 3128
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: egress-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: egress
---
apiVersion: v1
kind: Service
metadata:
  name: egress
spec:
  selector:
    app: egress
  ports:
  - name: main
    port: 3128
    targetPort: 3128
---
apiVersion: v1
kind: Secret
metadata:
  name: tracking-app
stringData:
  tracking: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO listening on :8080
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    $(t) ERROR requests.exceptions.HTTPError: 403 Client Error: Forbidden for url: http://depot/parcels (server=squid/5.7)
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tracking
spec:
  template:
    metadata:
      labels:
        app: tracking
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: tracking
        image: lab.test/app:1.0
        command:
        - /app/tracking
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        env:
        - name: DEPOT_URL
          value: http://depot
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        envFrom:
        - configMapRef:
            name: network-env
      volumes:
      - name: app
        secret:
          secretName: tracking-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: tracking
---
apiVersion: v1
kind: Service
metadata:
  name: tracking
spec:
  selector:
    app: tracking
  ports:
  - name: main
    port: 80
    targetPort: 8080
