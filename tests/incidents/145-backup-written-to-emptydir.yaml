namespace: shop-145
target: cronjob/db-backup
question: db-backup succeeds every time but we cant find a single dump to restore from
healthy: false
then:
- - create
  - job
  - db-backup-manual
  - --from=cronjob/db-backup
settled: job.batch/db-backup\S*\s+Complete
cause: The dump goes to /backup, which is an emptyDir, so it is deleted with the pod and never reaches lasting storage.
evidence:
- emptyDir
- /backup|persist|PVC|ephemeral|持久|临时
fix: Mount a PersistentVolumeClaim at /backup or upload the dump.
---
apiVersion: v1
kind: Secret
metadata:
  name: db-backup-app
stringData:
  db-backup: |
    #!/bin/sh
    ts() { date -u +%FT%TZ; }
    up() { echo ok > /tmp/healthz; httpd -p ${1:-8080} -h /tmp; }
    idle() { while :; do sleep 3600; done; }
    f=$BACKUP_DIR/shop-$(date +%F).dump; echo "pg_dump: dumping contents of table public.orders"; echo x > $f
    echo "$(ts) wrote $f (38 MB), checksum ok"; echo "$(ts) retention: keeping 14, found 1, removed 0"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: db-backup
spec:
  schedule: 30 1 * * *
  jobTemplate:
    spec:
      backoffLimit: 1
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
                memory: 8Mi
              limits:
                memory: 64Mi
            volumeMounts:
            - name: app
              mountPath: /app
            - name: backups
              mountPath: /backup
            env:
            - name: BACKUP_DIR
              value: /backup
            - name: KEEP
              value: '14'
          volumes:
          - name: app
            secret:
              secretName: db-backup-app
              defaultMode: 365
          - name: backups
            emptyDir: {}
          restartPolicy: Never
