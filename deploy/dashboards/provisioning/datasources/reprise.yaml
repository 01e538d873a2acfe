# Grafana fills in the variables from its own environment; docs/reference/dashboards.md lists them.
apiVersion: 1

datasources:
  - name: Reprise
    uid: reprise
    type: grafana-postgresql-datasource
    access: proxy
    editable: false
    url: $REPRISE_DASHBOARD_HOST
    user: $REPRISE_DASHBOARD_USER
    jsonData:
      database: $REPRISE_DASHBOARD_DATABASE
      sslmode: $REPRISE_DASHBOARD_SSLMODE
      postgresVersion: 1500
      # A wall of screens must not take the coordinator's connections.
      maxOpenConns: 4
      maxIdleConns: 2
      maxIdleConnsAuto: false
    secureJsonData:
      password: $REPRISE_DASHBOARD_PASSWORD
