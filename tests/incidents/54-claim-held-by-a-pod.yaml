namespace: shop-54
target: persistentvolumeclaim/uploads
question: pvc uploads has been Terminating for ages
healthy: false
then:
- - wait
  - pod/inspect-disk
  - --for=condition=Ready
  - --timeout=200s
- - delete
  - pvc/uploads
  - --wait=false
settled: uploads\s+Terminating
cause: The pod inspect-disk still mounts the claim, so its protection finalizer stays.
evidence:
- inspect-disk
- finalizer|still (use|mount)|in use
fix: Delete the pod inspect-disk.
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: shop-54-uploads}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  storageClassName: ''
  hostPath: {path: /tmp}
  claimRef: {namespace: shop-54, name: uploads}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ''
  resources:
    requests: {storage: 1Mi}
---
apiVersion: v1
kind: Pod
metadata: {name: inspect-disk}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: shell
    image: lab.test/app:1.0
    command: [sh, -c, exec sleep 86400]
    resources:
      requests: {cpu: 2m, memory: 16Mi}
      limits: {memory: 64Mi}
    volumeMounts:
    - {name: data, mountPath: /data, readOnly: true}
  volumes:
  - name: data
    persistentVolumeClaim: {claimName: uploads}
