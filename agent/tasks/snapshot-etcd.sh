# A snapshot that stays on the node, before a rollout restarts etcd. It needs no backup policy.

declare_task snapshot-etcd node task_snapshot_etcd is_installed is_joined is_control_plane

task_snapshot_etcd() {
  local version path draft="$SNAPSHOT_DIR/unfinished"
  version=$(target_version) || return 1
  path=$SNAPSHOT_DIR/etcd-before-$version-$(date -u +%Y%m%dT%H%M%SZ).db
  (umask 077 && mkdir -p "$SNAPSHOT_DIR") && has_room_for_copies "$SNAPSHOT_DIR" 2 || return 1
  take_snapshot "$(local_etcd)" "$draft" && sync "$draft" && mv "$draft" "$path" || return 1
  NOTE="It is on $(stored registration name), as $path"
}
