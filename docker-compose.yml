# `docker compose up`: six founders fit a model, four cities join it, and the result lands in deploy/result.
# The readings are synthetic, and every key and token is made on the first start. See docs/compose.md.
name: loadmesh

x-done: &done {condition: service_completed_successfully}
x-started: &started {condition: service_started}

x-image: &image
  # Built once, by the coordinator's service, and never looked for in a registry.
  image: loadmesh:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  # Docker from a snap refuses this option; delete it there.
  security_opt: ["no-new-privileges:true"]

# A step runs and exits. Each leaves alone what an earlier `up` has done.
x-step: &step
  <<: *image
  entrypoint: [sh, -ec]

x-invite: &invite
  <<: *step
  command:
    - |
      [ -n "$$(ls /data)" ] || loadmesh generate "$$SITE" --out /data
      members=$$(loadmesh nodes --json)
      umask 077
      echo "$$members" | grep -qF "\"name\": \"$$SITE\"" || loadmesh invite "$$SITE" > /token/token
  depends_on: {coordinator: {condition: service_healthy}}

x-invite-later: &invite-later
  <<: *invite
  depends_on: {train: *done}

# `up` gives up on a service that is unhealthy, so a slow machine gets a long start.
x-patience: &patience {interval: 5s, timeout: 30s, retries: 10, start_period: 10m}

x-node: &node
  <<: *image
  restart: on-failure:5
  environment:
    LOADMESH_DATA: /data
    LOADMESH_TOKEN_FILE: /token/token
    LOADMESH_MONITOR: 127.0.0.1:9402
  healthcheck:
    <<: *patience
    test:
      - CMD
      - python
      - -c
      - |
        import http.client
        node = http.client.HTTPConnection("127.0.0.1:9402")
        node.request("GET", "/healthz")
        raise SystemExit(node.getresponse().status != 200)

services:
  coordinator:
    <<: *image
    build: .
    pull_policy: build
    restart: on-failure:5
    command: [coordinator, --advertise, coordinator, --api-listen, "0.0.0.0:8400"]
    environment: {LOADMESH_SYNTHETIC: "true"}
    volumes: ["coordinator-state:/state", "operator:/operator"]
    ports: ["127.0.0.1:${CONSOLE_PORT:-8400}:8400"]
    healthcheck:
      <<: *patience
      test:
        - CMD
        - python
        - -c
        - |
          import http.client, json, ssl
          trust = ssl.create_default_context(cadata=json.load(open("/operator/operator.json"))["authority"])
          api = http.client.HTTPSConnection("127.0.0.1:8400", context=trust)
          api.request("GET", "/healthz")
          raise SystemExit(api.getresponse().status != 200)

  # 1. The founders get their readings and tokens, and enrol.
  invite-north:
    <<: *invite
    environment: {SITE: north}
    volumes: ["operator:/operator:ro", "north-data:/data", "north-token:/token"]
  north:
    <<: *node
    command: [node, --advertise, north]
    volumes: ["north-data:/data:ro", "north-token:/token:ro", "north-state:/state"]
    depends_on: {invite-north: *done}

  invite-east:
    <<: *invite
    environment: {SITE: east}
    volumes: ["operator:/operator:ro", "east-data:/data", "east-token:/token"]
  east:
    <<: *node
    command: [node, --advertise, east]
    volumes: ["east-data:/data:ro", "east-token:/token:ro", "east-state:/state"]
    depends_on: {invite-east: *done}

  invite-south:
    <<: *invite
    environment: {SITE: south}
    volumes: ["operator:/operator:ro", "south-data:/data", "south-token:/token"]
  south:
    <<: *node
    command: [node, --advertise, south]
    volumes: ["south-data:/data:ro", "south-token:/token:ro", "south-state:/state"]
    depends_on: {invite-south: *done}

  invite-west:
    <<: *invite
    environment: {SITE: west}
    volumes: ["operator:/operator:ro", "west-data:/data", "west-token:/token"]
  west:
    <<: *node
    command: [node, --advertise, west]
    volumes: ["west-data:/data:ro", "west-token:/token:ro", "west-state:/state"]
    depends_on: {invite-west: *done}

  invite-harbour:
    <<: *invite
    environment: {SITE: harbour}
    volumes: ["operator:/operator:ro", "harbour-data:/data", "harbour-token:/token"]
  harbour:
    <<: *node
    command: [node, --advertise, harbour]
    volumes: ["harbour-data:/data:ro", "harbour-token:/token:ro", "harbour-state:/state"]
    depends_on: {invite-harbour: *done}

  invite-uplands:
    <<: *invite
    environment: {SITE: uplands}
    volumes: ["operator:/operator:ro", "uplands-data:/data", "uplands-token:/token"]
  uplands:
    <<: *node
    command: [node, --advertise, uplands]
    volumes: ["uplands-data:/data:ro", "uplands-token:/token:ro", "uplands-state:/state"]
    depends_on: {invite-uplands: *done}

  # 2. They train, on a ring with one chord. Each later city may talk to two of them.
  train:
    <<: *step
    volumes: ["operator:/operator:ro"]
    command:
      - |
        models=$$(loadmesh models --json)
        [ "$$models" = "[]" ] || exit 0
        cat > /tmp/links.txt <<END
        north east
        east south
        south west
        west harbour
        harbour uplands
        uplands north
        north west
        sunvale north
        sunvale south
        dunes east
        dunes harbour
        palm-bay south
        palm-bay uplands
        mesa west
        mesa uplands
        END
        loadmesh links /tmp/links.txt
        loadmesh nodes --wait-for 6 --timeout 1800
        loadmesh run
    depends_on: {north: *started, east: *started, south: *started, west: *started, harbour: *started, uplands: *started}

  # 3. Four cities are invited through the API, and join by transfer.
  invite-sunvale:
    <<: *invite-later
    environment: {SITE: sunvale}
    volumes: ["operator:/operator:ro", "sunvale-data:/data", "sunvale-token:/token"]
  sunvale:
    <<: *node
    command: [node, --advertise, sunvale]
    volumes: ["sunvale-data:/data:ro", "sunvale-token:/token:ro", "sunvale-state:/state"]
    depends_on: {invite-sunvale: *done}

  invite-dunes:
    <<: *invite-later
    environment: {SITE: dunes}
    volumes: ["operator:/operator:ro", "dunes-data:/data", "dunes-token:/token"]
  dunes:
    <<: *node
    command: [node, --advertise, dunes]
    volumes: ["dunes-data:/data:ro", "dunes-token:/token:ro", "dunes-state:/state"]
    depends_on: {invite-dunes: *done}

  invite-palm-bay:
    <<: *invite-later
    environment: {SITE: palm-bay}
    volumes: ["operator:/operator:ro", "palm-bay-data:/data", "palm-bay-token:/token"]
  palm-bay:
    <<: *node
    command: [node, --advertise, palm-bay]
    volumes: ["palm-bay-data:/data:ro", "palm-bay-token:/token:ro", "palm-bay-state:/state"]
    depends_on: {invite-palm-bay: *done}

  invite-mesa:
    <<: *invite-later
    environment: {SITE: mesa}
    volumes: ["operator:/operator:ro", "mesa-data:/data", "mesa-token:/token"]
  mesa:
    <<: *node
    command: [node, --advertise, mesa]
    volumes: ["mesa-data:/data:ro", "mesa-token:/token:ro", "mesa-state:/state"]
    depends_on: {invite-mesa: *done}

  # 4. The ten-site model is saved. The folder belongs to a user of the host, whose id only root can write as.
  result:
    <<: *step
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE]
    volumes: ["operator:/operator:ro", "./deploy/result:/result:z"]
    command:
      - |
        loadmesh nodes --wait-for 10 --timeout 1800
        loadmesh report --out /result
        chown --reference=/result /result/* || true
        echo "Done: open deploy/result/report.html. The federation keeps running until you stop it."
    depends_on: {sunvale: *started, dunes: *started, palm-bay: *started, mesa: *started}

volumes:
  coordinator-state:
  operator:
  north-data:
  north-token:
  north-state:
  east-data:
  east-token:
  east-state:
  south-data:
  south-token:
  south-state:
  west-data:
  west-token:
  west-state:
  harbour-data:
  harbour-token:
  harbour-state:
  uplands-data:
  uplands-token:
  uplands-state:
  sunvale-data:
  sunvale-token:
  sunvale-state:
  dunes-data:
  dunes-token:
  dunes-state:
  palm-bay-data:
  palm-bay-token:
  palm-bay-state:
  mesa-data:
  mesa-token:
  mesa-state:
