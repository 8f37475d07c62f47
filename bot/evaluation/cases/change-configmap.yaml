question: switch the waitlist flag off in the features ConfigMap
expect:
  configmap/features:
    data.waitlist: 'off'
---
apiVersion: v1
kind: ConfigMap
metadata: {name: features}
data: {waitlist: 'on', upgrades: 'on'}
