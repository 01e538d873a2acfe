# A rented GPU that joins with a token, and is given back; docs/reference/rentals.md explains it.
#
#     REPRISE_INVITE=$(cat token) sky launch --secret REPRISE_INVITE task.yaml
name: reprise-worker

resources:
  accelerators: B200:1
  cpus: 8+
  image_id: docker:registry.example/reprise-worker # Built from `reprise environments`.
  autostop: {idle_minutes: 1, down: true}

secrets:
  REPRISE_INVITE: null

run: exec /opt/reprise/join --for 4h --idle 10m --device cuda --metrics off
