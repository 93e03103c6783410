# A site's node, with outbound connections alone. Set the image and the readings' claim. See docs/compose.md.
apiVersion: v1
kind: Service
metadata:
  name: loadmesh-node
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: loadmesh-node}
  ports:
    - {name: monitor, port: 9402, targetPort: monitor}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: loadmesh-node
spec:
  serviceName: loadmesh-node
  # A site has one node.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: loadmesh-node}
  template:
    metadata:
      labels: {app.kubernetes.io/name: loadmesh-node}
    spec:
      automountServiceAccountToken: false
      # They would add LOADMESH_* variables, which are settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every start opens the private files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: node
          image: registry.example.org/loadmesh:local
          args: [node]
          env:
            - {name: LOADMESH_DATA, value: /data}
            - {name: LOADMESH_STATE, value: /state/node}
            - {name: LOADMESH_TOKEN_FILE, value: /token/token}
            - {name: LOADMESH_LISTEN, value: none}
            - {name: LOADMESH_MONITOR, value: "0.0.0.0:9402"}
            - name: LOADMESH_PROXY
              valueFrom:
                secretKeyRef: {name: loadmesh-proxy, key: url, optional: true}
            - {name: NUMBA_CACHE_DIR, value: /state/kernels}
          ports:
            - {name: monitor, containerPort: 9402}
          # The port opens once a new node has read its data, which may take an hour.
          startupProbe:
            httpGet: {path: /metrics, port: monitor}
            periodSeconds: 10
            failureThreshold: 360
          # /healthz fails while the data is bad, which a restart would not mend.
          readinessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /metrics, port: monitor}
            timeoutSeconds: 10
            failureThreshold: 12
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "4", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: readings, mountPath: /data, readOnly: true}
            - {name: token, mountPath: /token, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: readings
          persistentVolumeClaim: {claimName: readings, readOnly: true}
        # Needed on the first start only.
        - name: token
          secret: {secretName: loadmesh-token, optional: true, defaultMode: 0440}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
