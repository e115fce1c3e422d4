# A snapshot from this node's own member, when etcd has lost its quorum. The member itself is never restarted for it.

COPY_CLIENT_URL=https://127.0.0.1:12379

is_copy_serving() {
  [ "$(member_health "$COPY_CLIENT_URL")" = healthy ]
}

# serve_copy FOLDER: as a cluster of one, which replays the log that the database alone would lack.
serve_copy() {
  run_etcd_program "$1" etcd --data-dir "$1/copy" --force-new-cluster --log-level error \
    --listen-client-urls "$COPY_CLIENT_URL" --advertise-client-urls "$COPY_CLIENT_URL" --listen-peer-urls https://127.0.0.1:12380 \
    --cert-file "$1/pki/server.crt" --key-file "$1/pki/server.key" --trusted-ca-file "$1/pki/ca.crt" --client-cert-auth \
    --peer-cert-file "$1/pki/peer.crt" --peer-key-file "$1/pki/peer.key" --peer-trusted-ca-file "$1/pki/ca.crt" --peer-client-cert-auth
}

stop_copy() {
  local pid
  pid=$(listener_pid etcd "${COPY_CLIENT_URL##*:}")
  [ -z "$pid" ] || kill -KILL "$pid"
  stop_etcd_container
}

# snapshot_copy FOLDER. A member that has restarted with no quorum answers nothing.
snapshot_copy() {
  local data status=1
  data=$(flag_of "$ETCD_MANIFEST" data-dir)
  [ -d "$data/member" ] || { echo "error: this node has no etcd data in $data" >&2 && return 1; }
  stop_copy
  has_room "$1" $(($(du -sk "$data/member" | cut -f1) * 1024 * 3)) || return 1
  mkdir "$1/copy" && cp -a "$data/member" "$1/copy" && cp -RL "$KUBE_DIR/pki/etcd" "$1/pki" || return 1
  serve_copy "$1" >"$WORK/copy.log" 2>&1 &
  if within 90 is_copy_serving; then
    take_snapshot "$COPY_CLIENT_URL" "$1/snapshot.db" && status=0
  else
    echo "error: a copy of this node's etcd data does not start: $(tail -n 2 "$WORK/copy.log")" >&2
  fi
  stop_copy
  rm -rf "$1/copy" "$1/pki"
  return "$status"
}

# snapshot_survivor FOLDER
snapshot_survivor() {
  if [ -z "$(etcd_status "$(local_etcd)" header.member_id)" ]; then
    snapshot_copy "$1"
  elif [ "$(etcd_status "$(local_etcd)" isLearner)" = true ]; then
    echo "error: this node's etcd member is a learner" >&2
    return 1
  elif is_etcd_healthy; then
    echo "error: etcd has quorum" >&2
    return 1
  else
    has_room_for_copies "$1" 3 && take_snapshot "$(local_etcd)" "$1/snapshot.db"
  fi
}
