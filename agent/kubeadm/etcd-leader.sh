# A leader that goes away stalls every write until the others have held an election. One that hands over first does not.
# An election takes only seconds, so a transfer that fails is logged, and holds nothing up.

# is_etcd_leader URL ID: as the member at that URL sees it.
is_etcd_leader() {
  [ "$(etcd_status "$1" leader)" = "$2" ]
}

# transfer_leadership URL ID: from that member to another healthy voter. Only the leader itself takes the request.
transfer_leadership() {
  local successor leader_url answer
  successor=$(members_with_health "$1" | grep -v "^$2;" | grep ';false;healthy;' | head -n 1 | cut -d';' -f1)
  if [ -z "$successor" ]; then
    log_to_journal "etcd member $2 stays the leader, since no other voter is healthy"
    return
  fi
  leader_url=$(list_members "$1" | grep "^$2;" | cut -d';' -f4)
  answer=$(etcd_curl --show-error --data "{\"targetID\":\"$successor\"}" "$leader_url/v3/maintenance/transfer-leadership" 2>&1)
  if is_etcd_leader "$leader_url" "$successor"; then
    log_to_journal "moved etcd's leadership from member $2 to member $successor"
  else
    log_to_journal "cannot move etcd's leadership off member $2, so the others may hold an election: $answer"
  fi
}

# Before anything that may restart this machine's etcd.
give_up_leadership() {
  local id
  [ -e "$ETCD_MANIFEST" ] || return 0
  id=$(etcd_status "$(local_etcd)" header.member_id)
  if [ -n "$id" ] && is_etcd_leader "$(local_etcd)" "$id"; then transfer_leadership "$(local_etcd)" "$id"; fi
}
