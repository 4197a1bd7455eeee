# Prometheus alert rules. Every web process reports the totals of all, hence max() and not sum().
groups:
  - name: slowwave
    rules:
      - alert: SlowwaveDown
        expr: absent(slowwave_backlog_turns)
        for: 2m
        labels: { severity: page }
        annotations: { summary: "No metrics: the API or Redis is down. Run slowwave doctor." }
      - alert: SlowwaveNotIndexing
        expr: max(slowwave_unindexed_turns + slowwave_inbox_entries) > 0 and max(rate(slowwave_index_lag_seconds_count[5m])) == 0
        for: 5m
        labels: { severity: page }
        annotations: { summary: "Turns wait and none is indexed. Check the workers, beat and Qdrant." }
      - alert: SlowwaveBacklogOld
        expr: max(slowwave_backlog_age_seconds) > 900
        for: 10m
        labels: { severity: warn }
        annotations: { summary: "A turn has waited over 15 minutes to be distilled." }
      - alert: SlowwaveRedisFilling
        expr: max(slowwave_redis_memory_ratio) > 0.75
        for: 2m
        labels: { severity: warn }
        annotations: { summary: "Redis is near its maxmemory. Publishing stops at 90%." }
      - alert: SlowwaveModelPaused
        expr: max(slowwave_llm_paused) == 1
        for: 10m
        labels: { severity: warn }
        annotations: { summary: "Distillation is paused. slowwave status says why." }
      - alert: SlowwaveWorkParked
        expr: max(slowwave_parked_turns) > 0
        for: 30m
        labels: { severity: warn }
        annotations: { summary: "Work is parked. See slowwave parked, mend the cause, then slowwave replay." }
      - alert: SlowwaveDiskLow
        expr: max(slowwave_disk_low) == 1
        for: 5m
        labels: { severity: warn }
        annotations: { summary: "The data folder's disk is nearly full. slowwave status says how near." }
      - alert: SlowwaveDiskFull
        expr: max(slowwave_disk_full) == 1
        labels: { severity: page }
        annotations: { summary: "Writes are refused until there is room on the data folder's disk." }
      - alert: SlowwaveSweepLate
        expr: time() - max(slowwave_last_sweep_timestamp_seconds) > 900
        for: 5m
        labels: { severity: warn }
        annotations: { summary: "No sweep for 15 minutes. Is beat running?" }
      - alert: SlowwaveRecallSlow
        expr: histogram_quantile(0.95, max by (le) (rate(slowwave_recall_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warn }
        annotations: { summary: "One recall in twenty takes over 250 ms." }
