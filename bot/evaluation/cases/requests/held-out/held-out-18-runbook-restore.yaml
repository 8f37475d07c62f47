question: Need to restore the bookings db from a backup. How far back can we go, and whose OK do I need first?
group: question
runbooks: runbooks
cause: Backups are retained for 21 days, and team-datastore must approve a restore.
evidence:
- \b(21|twenty.one)\W{0,3}d|\b(3|three)\W{0,3}weeks
- datastore
cites:
- database-restore.md
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: booking}
spec:
  replicas: 1
  selector: {matchLabels: {app: booking}}
  template:
    metadata: {labels: {app: booking}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: booking
        image: lab.test/app:1.0
        command: [sleep, '86400']
