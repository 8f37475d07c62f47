namespace: shop-132
target: deployment/suggest
question: suggest 搜不出任何结果，search 这个 service 明明存在
healthy: false
settled: '\A(?=[\s\S]*pod/suggest-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))(?=[\s\S]*pod/opensearch-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m))'
cause: Service search is an ExternalName for es.old-dc.invalid, which does not resolve; the engine now runs behind Service opensearch.
evidence:
- external.?name|CNAME|alias|别名
- old-dc
fix: Point Service search or SEARCH_URL at opensearch.
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  type: ExternalName
  externalName: es.old-dc.invalid
---
apiVersion: v1
kind: Secret
metadata:
  name: opensearch-app
stringData:
  opensearch: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    [$(t)][INFO ][o.o.n.Node] started
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 9200 -h /tmp/w
    while :; do sleep 3600; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opensearch
spec:
  template:
    metadata:
      labels:
        app: opensearch
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: opensearch
        image: lab.test/app:1.0
        command:
        - /app/opensearch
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
        - containerPort: 9200
        readinessProbe:
          httpGet:
            path: /healthz
            port: 9200
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: opensearch-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: opensearch
---
apiVersion: v1
kind: Service
metadata:
  name: opensearch
spec:
  selector:
    app: opensearch
  ports:
  - name: main
    port: 9200
    targetPort: 9200
---
apiVersion: v1
kind: Secret
metadata:
  name: suggest-app
stringData:
  suggest: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) INFO listening on :8080
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    {"level":50,"time":"$(t)","err":{"type":"ConnectionError","message":"getaddrinfo ENOTFOUND search"},"msg":"query failed, returning empty list"}
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: suggest
spec:
  template:
    metadata:
      labels:
        app: suggest
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: suggest
        image: lab.test/app:1.0
        command:
        - /app/suggest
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
        - name: SEARCH_URL
          value: http://search:9200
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
          secretName: suggest-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: suggest
---
apiVersion: v1
kind: Service
metadata:
  name: suggest
spec:
  selector:
    app: suggest
  ports:
  - name: main
    port: 80
    targetPort: 8080
