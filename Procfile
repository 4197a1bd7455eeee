web: slowwave web
worker: slowwave worker
beat: slowwave beat
