# Gives back the free pages of this node's etcd member, which answers nothing meanwhile.

declare_task defragment node task_defragment is_installed is_joined is_control_plane

# It fails where that revision is compacted already, which is as good.
compact_etcd() {
  etcd_curl --max-time 300 --output /dev/null "$(local_etcd)/v3/kv/compaction" \
    --data "{\"revision\":\"$(etcd_status "$(local_etcd)" header.revision)\",\"physical\":true}"
}

task_defragment() {
  local before
  are_other_members_healthy || { echo "error: another etcd member is not healthy" >&2 && return 1; }
  has_room_for_copies "$(flag_of "$ETCD_MANIFEST" data-dir)" 1 || return 1
  before=$(etcd_status "$(local_etcd)" dbSize)
  [ "$(argument compact)" != true ] || compact_etcd
  give_up_leadership
  defragment_own_member || return 1
  NOTE="It went from $before to $(etcd_status "$(local_etcd)" dbSize) bytes."
}
