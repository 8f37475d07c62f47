namespace: shop-143
target: job/price-import
question: price-import says Complete but no prices changed
healthy: false
settled: job.batch/price-import\S*\s+Complete
cause: The command is sh -c with the program and its arguments as separate items, so the shell runs the program without arguments; it prints its usage and exits 0.
evidence:
- sh -c|shell|`-c`
- arg|参数
fix: Drop sh -c, or put the whole command line in one string.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: price-list
data:
  prices.csv: |
    sku,price
    A-1,9.90
    B-2,14.50
---
apiVersion: v1
kind: Secret
metadata:
  name: price-import-app
stringData:
  price-import: |
    #!/bin/sh
    ts() { date -u +%FT%TZ; }
    up() { echo ok > /tmp/healthz; httpd -p ${1:-8080} -h /tmp; }
    idle() { while :; do sleep 3600; done; }
    [ $# -gt 0 ] || { printf 'Manage shop prices.\n\nUsage:\n  price-import [command]\n\nAvailable Commands:\n  apply    Write prices from a file\n  diff     Show what would change\n\nFlags:\n      --file string   CSV to read\n'; exit 0; }
    echo "updated 2 prices"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: price-import
spec:
  backoffLimit: 1
  template:
    metadata:
      labels:
        app: price-import
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: price-import
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: config
          mountPath: /data
        args:
        - /app/price-import
        - apply
        - --file
        - /data/prices.csv
      volumes:
      - name: app
        secret:
          secretName: price-import-app
          defaultMode: 365
      - name: config
        configMap:
          name: price-list
      restartPolicy: Never
