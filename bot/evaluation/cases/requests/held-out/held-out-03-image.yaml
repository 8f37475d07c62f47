question: route-planner 的 1.1 测试通过了，帮忙升上去，旁边那个 metrics 容器别动
group: change
runbooks: runbooks
expect:
  deployment/route-planner:
    spec.template.spec.containers[route-planner].image: lab.test/app:1.1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: route-planner}
spec:
  replicas: 1
  selector: {matchLabels: {app: route-planner}}
  template:
    metadata: {labels: {app: route-planner}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: route-planner
        image: lab.test/app:1.0
        command: [sleep, '86400']
      - name: metrics
        image: lab.test/app:1.0
        command: [sleep, '86400']
