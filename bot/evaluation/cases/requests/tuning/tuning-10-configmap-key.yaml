question: Could you raise the free shipping threshold to 75 in the pricing config? The app re-reads it by itself, so no restart.
group: change
runbooks: runbooks
expect:
  configmap/pricing-rules:
    data.free_shipping_threshold: '75'
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pricing-rules}
data: {free_shipping_threshold: '50', express_shipping_fee: '9', minimum_order: '10'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pricing}
spec:
  replicas: 1
  selector: {matchLabels: {app: pricing}}
  template:
    metadata: {labels: {app: pricing}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: pricing
        image: lab.test/app:1.0
        command: [sleep, '86400']
        volumeMounts: [{name: config, mountPath: /etc/pricing}]
      volumes: [{name: config, configMap: {name: pricing-rules}}]
