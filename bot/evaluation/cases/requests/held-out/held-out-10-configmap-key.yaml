question: Product wants reservations held for 25 minutes instead of 15. It's in the booking config, which is hot-reloaded, so leave the pods alone.
group: change
runbooks: runbooks
expect:
  configmap/booking-policy:
    data.reservation_hold_minutes: '25'
---
apiVersion: v1
kind: ConfigMap
metadata: {name: booking-policy}
data: {reservation_hold_minutes: '15', cancellation_window_hours: '48', max_guests: '8'}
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
        volumeMounts: [{name: config, mountPath: /etc/booking}]
      volumes: [{name: config, configMap: {name: booking-policy}}]
