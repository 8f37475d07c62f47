namespace: shop-122
target: cronjob/db-backup
question: no new backups are showing up and nothing is red. cron expression wrong?
healthy: false
settled: \A(?=[\s\S]*pod/notes\S*\s+1/1\s+Running)(?=[\s\S]*BackOff\s+pod/preview-\S+\s+Back-off restarting)
cause: 'CronJob db-backup has suspend: true, so it creates no Jobs; the crashing preview pod is unrelated.'
evidence:
- suspend|挂起|暂停
- false|resume|unsuspend|true|恢复
fix: Set spec.suspend to false.
---
apiVersion: v1
kind: Secret
metadata:
  name: db-backup-app
stringData:
  db-backup: |
    #!/bin/sh
    echo "dump written"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: db-backup
spec:
  schedule: '*/5 * * * *'
  suspend: true
  jobTemplate:
    spec:
      template:
        metadata:
          labels:
            app: db-backup
        spec:
          terminationGracePeriodSeconds: 1
          containers:
          - name: db-backup
            image: lab.test/app:1.0
            command:
            - /app/db-backup
            resources:
              requests:
                cpu: 5m
                memory: 16Mi
              limits:
                memory: 64Mi
            volumeMounts:
            - name: app
              mountPath: /app
          restartPolicy: Never
          volumes:
          - name: app
            secret:
              secretName: db-backup-app
              defaultMode: 365
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notes
spec:
  replicas: 1
  selector:
    matchLabels:
      app: notes
  template:
    metadata:
      labels:
        app: notes
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: notes
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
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
kind: Secret
metadata:
  name: preview-app
stringData:
  preview: |
    #!/bin/sh
    echo "Error: Cannot find module 'sharp'" >&2; exit 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: preview
spec:
  replicas: 1
  selector:
    matchLabels:
      app: preview
  template:
    metadata:
      labels:
        app: preview
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: preview
        image: lab.test/app:1.0
        command:
        - /app/preview
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        secret:
          secretName: preview-app
          defaultMode: 365
