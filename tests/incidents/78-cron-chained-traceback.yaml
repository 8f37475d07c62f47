namespace: shop-78
target: cronjob/invoices
question: last night's invoices never went out
healthy: false
then:
- - create
  - job
  - invoices-manual
  - --from=cronjob/invoices
settled: BackoffLimitExceeded
cause: The run fails because the column due_on is missing from the database.
evidence:
- exits with.*due_on does not exist
fix: Run the migration that adds due_on.
---
apiVersion: v1
kind: Secret
metadata: {name: invoices-app}
stringData:
  invoices: |
    #!/bin/sh
    cat >&2 <<'END'
    INFO loading 412 accounts
    Traceback (most recent call last):
      File "/srv/db.py", line 88, in fetch
        cursor.execute(statement)
    psycopg2.errors.UndefinedColumn: column invoice.due_on does not exist
    LINE 1: SELECT invoice.id, invoice.due_on FROM invoice

    During handling of the above exception, another exception occurred:

    Traceback (most recent call last):
      File "/srv/main.py", line 31, in <module>
        run()
      File "/srv/main.py", line 22, in run
        raise BatchAborted("giving up")
    billing.BatchAborted: giving up
    INFO closing connections
    END
    exit 1
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: invoices}
spec:
  schedule: 0 3 * * *
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels: {app: invoices}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
          - name: invoices
            image: lab.test/app:1.0
            command: [/app/invoices]
            resources:
              requests: {cpu: 5m, memory: 16Mi}
              limits: {memory: 64Mi}
            volumeMounts:
            - {name: app, mountPath: /app}
          volumes:
          - name: app
            secret: {secretName: invoices-app, defaultMode: 365}
          restartPolicy: Never
