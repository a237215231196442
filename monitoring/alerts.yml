# Prometheus rules for the metrics of `quorate status --format prometheus`, written once a minute.
# docs/monitoring.md shows how to collect them.
groups:
  - name: quorate
    rules:
      - alert: QuorateStatusStale
        expr: time() - quorate_status_timestamp_seconds > 600
        labels: { severity: warning }
        annotations:
          summary: quorate has not looked at this etcd cluster for 10 minutes, so its other alerts say nothing.
          fix: journalctl -u quorate-status

      - alert: QuorateStatusMissing
        expr: absent(quorate_status_timestamp_seconds)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Prometheus has no metrics from quorate.
          fix: journalctl -u quorate-status

      - alert: EtcdNoQuorum
        expr: quorate_quorum == 0 and quorate_quorum_known == 1 and quorate_voters > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Too few voters of etcd cluster {{ $labels.cluster_id }} answer for it to take writes.
          fix: quorate status

      - alert: EtcdCannotBeAsked
        expr: quorate_quorum_known == 0 or quorate_voters == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: quorate finds no etcd cluster, or cannot tell whether it has quorum.
          fix: quorate status

      - alert: EtcdAlarm
        expr: quorate_alarm == 1
        labels: { severity: critical }
        annotations:
          summary: etcd cluster {{ $labels.cluster_id }} has a {{ $labels.alarm }} alarm, and refuses writes.
          fix: quorate status

      - alert: EtcdHashesDiffer
        expr: quorate_hashes_agree == 0
        labels: { severity: critical }
        annotations:
          summary: The voters of etcd cluster {{ $labels.cluster_id }} hold different data.
          fix: quorate status --deep

      - alert: EtcdMemberDown
        expr: quorate_member_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: etcd member {{ $labels.member }} does not serve.
          fix: quorate status

      - alert: EtcdMemberSlow
        # One look can catch a member at a bad moment, so this takes most of the looks of a quarter of an hour.
        expr: >-
          quantile_over_time(0.5, quorate_member_stall_seconds[15m]) >= 0.25
          or quantile_over_time(0.5, quorate_member_lag_entries[15m]) >= 1000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: etcd member {{ $labels.member }} stalls, or is far behind.
          fix: quorate doctor

      - alert: EtcdDatabaseNearQuota
        expr: quorate_member_database_bytes / quorate_member_quota_bytes >= 0.8 < 0.95
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The database of {{ $labels.member }} takes {{ $value | humanizePercentage }} of its quota.
          fix: quorate doctor

      - alert: EtcdDatabaseAtQuota
        expr: quorate_member_database_bytes / quorate_member_quota_bytes >= 0.95
        labels: { severity: critical }
        annotations:
          summary: The database of {{ $labels.member }} takes {{ $value | humanizePercentage }} of its quota.
          fix: quorate doctor

      - alert: EtcdCertificateExpiresSoon
        expr: (quorate_member_certificate_expiry_timestamp_seconds - time()) / 86400 < 30 >= 7
        labels: { severity: warning }
        annotations:
          summary: A certificate of {{ $labels.member }} expires within 30 days.
          fix: quorate apply

      - alert: EtcdCertificateExpiry
        expr: (quorate_member_certificate_expiry_timestamp_seconds - time()) / 86400 < 7
        labels: { severity: critical }
        annotations:
          summary: A certificate of {{ $labels.member }} has less than 7 days left.
          fix: quorate apply

      - alert: EtcdCaExpiresSoon
        expr: (quorate_ca_expiry_timestamp_seconds - time()) / 86400 < 90
        labels: { severity: warning }
        annotations:
          summary: The CA {{ $labels.ca }} has less than 90 days left.
          fix: quorate plan redeploy-ca

      - alert: QuorateUnfinishedWork
        expr: quorate_unfinished_work == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: An apply has left work unfinished on etcd cluster {{ $labels.cluster_id }}.
          fix: quorate history

      - alert: QuorateNeedsAttention
        # For whatever the rules above do not name, such as a host without SSH or a damaged config.
        expr: quorate_needs_attention == 1
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: quorate status has reported a fault for 2 hours.
          fix: quorate status
