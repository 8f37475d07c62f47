question: product wants family plans to get 6 streams at once. it's in the configmap for plans, which hot reloads so that's all it needs
group: change
runbooks: runbooks
expect:
  configmap/plan-limits:
    data.family_max_streams: '6'
---
apiVersion: v1
kind: ConfigMap
metadata: {name: plan-limits}
data: {family_max_streams: '4', family_max_profiles: '5', basic_max_streams: '1'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plans}
spec:
  replicas: 1
  selector: {matchLabels: {app: plans}}
  template:
    metadata: {labels: {app: plans}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: plans
        image: lab.test/app:1.0
        command: [sleep, '86400']
        volumeMounts: [{name: config, mountPath: /etc/plans}]
      volumes: [{name: config, configMap: {name: plan-limits}}]
