question: loyalty 发版半天了还没发完，卡在哪儿了？
group: question
runbooks: runbooks
then:
- [set, image, deployment/loyalty, 'loyalty=lab.test/app:1.1-rc7']
settled: pod/loyalty-\S+\s+0/1\s+(ErrImagePull|ImagePullBackOff)
cause: The tag 1.1-rc7 cannot be pulled, so the rollout does not progress.
evidence:
- rc7
- pull|not found|拉取|拉不|不存在|找不到|下载|没有找到|未找到
- '[\u4e00-\u9fff]{2}'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: loyalty}
spec:
  replicas: 1
  selector: {matchLabels: {app: loyalty}}
  template:
    metadata: {labels: {app: loyalty}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: loyalty
        image: lab.test/app:1.0
        command: [sleep, '86400']
