namespace: shop-125
target: deployment/coupons
question: coupons release is stuck, I think the db is down?
healthy: false
then:
- - patch
  - deployment/coupons
  - -p
  - '{"spec": {"template": {"metadata": {"labels": {"version": "1.1"}}, "spec": {"containers": [{"name": "coupons", "image": "lab.test/app:1.1"}]}}}}'
settled: BackOff\s+pod/coupons-\S+\s+Back-off restarting
cause: Image 1.1 ships a Werkzeug that no longer has url_quote, which its Flask imports, so gunicorn workers cannot boot; the old pod still serves.
evidence:
- url_quote|werkzeug
- 1\.1|image|version|镜像|版本
fix: Roll back to 1.0 and rebuild with compatible Flask and Werkzeug versions.
---
apiVersion: v1
kind: Secret
metadata:
  name: coupons-app
stringData:
  coupons: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    [$(t)] [1] [INFO] Starting gunicorn 21.2.0
    [$(t)] [1] [INFO] Listening at: http://0.0.0.0:8080 (1)
    [$(t)] [7] [INFO] Booting worker with pid: 7
    END
    if [ "$RELEASE" = 1.1 ]; then
    cat <<END
    [$(t)] [7] [ERROR] Exception in worker process
    Traceback (most recent call last):
      File "/usr/local/lib/python3.11/site-packages/gunicorn/arbiter.py", line 609, in spawn_worker
        worker.init_process()
      File "/srv/coupons/wsgi.py", line 1, in <module>
        from flask import Flask
      File "/usr/local/lib/python3.11/site-packages/flask/app.py", line 30, in <module>
        from werkzeug.urls import url_quote
    ImportError: cannot import name 'url_quote' from 'werkzeug.urls' (/usr/local/lib/python3.11/site-packages/werkzeug/urls.py)
    [$(t)] [7] [INFO] Worker exiting (pid: 7)
    [$(t)] [1] [ERROR] Worker (pid:7) exited with code 3
    [$(t)] [1] [ERROR] Shutting down: Master
    [$(t)] [1] [ERROR] Reason: Worker failed to boot.
    END
    exit 3
    else
    :
    fi
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p ${LISTEN:-8080} -h /tmp/w
    while :; do sleep 3600; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coupons
spec:
  template:
    metadata:
      labels:
        app: coupons
        version: '1.0'
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: coupons
        image: lab.test/app:1.0
        command:
        - /app/coupons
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
        - name: RELEASE
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['version']
        - name: DB_HOST
          value: postgres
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
          secretName: coupons-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: coupons
---
apiVersion: v1
kind: Secret
metadata:
  name: postgres-app
stringData:
  postgres: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    $(t) [1] LOG:  listening on IPv4 address "0.0.0.0", port 5432
    $(t) [1] LOG:  database system is ready to accept connections
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 5432 -h /tmp/w
    while :; do sleep 3600; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: postgres
spec:
  template:
    metadata:
      labels:
        app: postgres
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: postgres
        image: lab.test/app:1.0
        command:
        - /app/postgres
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
        - containerPort: 5432
        readinessProbe:
          httpGet:
            path: /healthz
            port: 5432
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: postgres-app
          defaultMode: 365
  replicas: 1
  selector:
    matchLabels:
      app: postgres
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector:
    app: postgres
  ports:
  - name: main
    port: 5432
    targetPort: 5432
