# How full etcd's members are, and their alarms.

# quota_of URL. Before 3.6 it is only among the metrics.
quota_of() {
  etcd_curl --fail --compressed "$1/metrics" | awk '$1 == "etcd_server_quota_backend_bytes" { printf "%.0f", $2 }'
}

# member_status_json URL: null if it does not answer.
member_status_json() {
  local status quota
  status=$(etcd_curl --fail --data '{}' "$1/v3/maintenance/status") || { printf null && return; }
  quota=$(printf '%s\n' "$status" | json_field dbSizeQuota)
  printf '%s\n' "$status" | walk_json '
    function visit(path, text) {
      if (path ~ /^errors\./ && match(text, /alarm:[A-Z]+/)) raised[substr(text, RSTART + 6, RLENGTH - 6)] = 1
      else if (text ~ /^[0-9]+$/) value[path] = text
    }
    function number(path) { return path in value ? value[path] : 0 }
    END {
      for (name in raised) alarms = alarms ",\"" name "\""
      printf "{\"isLeader\":%s,", ("leader" in value && value["leader"] "" == value["header.member_id"] "" ? "true" : "false")
      printf "\"dbSize\":%s,\"dbSizeInUse\":%s,\"quota\":%s,", number("dbSize"), number("dbSizeInUse"), (quota ~ /^[0-9]+$/ ? quota : "null")
      printf "\"revision\":%s,\"raftTerm\":%s,\"raftIndex\":%s,", number("header.revision"), number("raftTerm"), number("raftIndex")
      printf "\"alarms\":[%s]}", substr(alarms, 2)
    }' -v quota="${quota:-$(quota_of "$1")}"
}

# The ids under which NOSPACE is raised. After a restore they are of members that no longer exist.
full_members() {
  local alarms
  alarms=$(etcd_curl --show-error --fail --data '{"action":"GET"}' "$(local_etcd)/v3/maintenance/alarm") || return 1
  printf '%s\n' "$alarms" | walk_json '
    function visit(path, text) { value[path] = text }
    END { for (i = 0; ("alarms." i ".alarm") in value; i++) if (value["alarms." i ".alarm"] == "NOSPACE") print value["alarms." i ".memberID"] }'
}

disarm_nospace() {
  local id ids
  ids=$(full_members) || return 1
  for id in $ids; do
    etcd_curl --show-error --fail --output /dev/null --data "{\"action\":\"DEACTIVATE\",\"memberID\":\"$id\",\"alarm\":\"NOSPACE\"}" \
      "$(local_etcd)/v3/maintenance/alarm" || return 1
  done
}

defragment_own_member() {
  etcd_curl --show-error --fail --max-time 600 --output /dev/null --data '{}' "$(local_etcd)/v3/maintenance/defragment"
}
