web: slowwave web --host ${SLOWWAVE_HOST:-0.0.0.0}
worker: slowwave worker
beat: slowwave beat
