# Puts the labels, taints and pod CIDRs of the roll on Node objects.

declare_task sync-nodes steward task_sync_nodes can_read_cluster is_joined

NODES_PER_KUBECTL=250

# edit_nodes label|taint NAMES LIST
edit_nodes() {
  is_made_of 'A-Za-z0-9_./=:,-' "$3" || refuse "$1" || return
  # shellcheck disable=SC2046,SC2086 # One word an item.
  as_admin "$1" --overwrite -- node $2 $(words "$3") </dev/null
}

# Nodes that boot together want the same labels. Each line is LABELS;NAMES.
group_by_labels() {
  awk -F';' -v size="$NODES_PER_KUBECTL" '
    { names[$1] = names[$1] " " $2; if (++count[$1] % size == 0) { print $1 ";" names[$1]; delete names[$1] } }
    END { for (labels in names) print labels ";" names[labels] }' "$WORK/labels"
}

# sync_node NAME LABELS TAINTS POD_CIDRS
sync_node() {
  local taint output
  [ -z "$2" ] || printf '%s;%s\n' "$2" "$1" >>"$WORK/labels" || return 1
  for taint in $(words "$3"); do
    output=$(edit_nodes taint "$1" "$taint" 2>&1) && continue
    # A taint to take off may be off already.
    case $output in *'taint "'*'" not found'*) ;; *) echo "$output" >&2 && return 1 ;; esac
  done
  [ -z "$4" ] || set_pod_cidrs as_admin "$1" "$4"
}

task_sync_nodes() {
  local labels names status=0
  : >"$WORK/labels"
  for_each_node sync_node || status=1
  group_by_labels >"$WORK/groups" || return 1
  while IFS=';' read -r labels names; do edit_nodes label "$names" "$labels" || status=1; done <"$WORK/groups"
  return "$status"
}
