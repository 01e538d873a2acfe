# Workers that join with a token, and end by themselves; docs/reference/rentals.md explains it.
#
#     kubectl create secret generic reprise-invite --from-file=token
#     kubectl create -f job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  generateName: reprise-worker-
spec:
  parallelism: 1 # At most the token's --count.
  backoffLimit: 0 # Each new pod would take another of the token's places.
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app.kubernetes.io/name: reprise-worker}
    spec:
      restartPolicy: Never
      activeDeadlineSeconds: 15000 # --for, and time to deliver.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          image: registry.example/reprise-worker # Built from `reprise environments`.
          args: [--for, 4h, --idle, 10m, --device, cuda, --metrics, "off", --host-id, $(NODE)]
          env:
            - name: REPRISE_INVITE
              valueFrom:
                secretKeyRef: {name: reprise-invite, key: token}
            - name: NODE # Pods of one node must not replicate each other, even after its reboot.
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: HOME, value: /state}
          # Requests equal limits, so that a node with the static CPU policy gives whole cores.
          resources:
            limits: {nvidia.com/gpu: 1, cpu: 8, memory: 96Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: state, mountPath: /state}
      volumes:
        - {name: state, emptyDir: {}}
