# The steward's report: etcd's members, who leads the control plane, and the Node objects trimmed to what Rollcall compares.

declare_task report steward task_report can_read_cluster is_joined_or_unmanaged

# shellcheck disable=SC2016 # Go template variables.
NODE_TEMPLATE='{{range .items}}{{.metadata.name}};{{.metadata.uid}};{{range .status.conditions}}{{if eq .type "Ready"}}{{.status}}{{end}}{{end}};{{range .spec.podCIDRs}},"{{.}}"{{end}};{{range $key, $value := .metadata.labels}},"{{$key}}":"{{$value}}"{{end}};{{range .status.conditions}}{{if and (eq .type "Ready") (ne .status "True")}}{{urlquery (printf "%.300s" (or .message ""))}}{{end}}{{end}};'$CORDON_OWNER'{{"\n"}}{{end}}'
LEASE_TEMPLATE='{range .items[*]}{.metadata.name};{.spec.renewTime};{.spec.leaseDurationSeconds}{"\n"}{end}'

# In a cluster that Rollcall only watches, no node has a membership.
is_joined_or_unmanaged() {
  [ ! -e "$STATE_DIR/membership" ] || is_joined
}

# members_json: null if etcd cannot be read, and an empty list if it does not run on the nodes.
members_json() {
  local members id name peer learner health client status list=''
  [ -e "$ETCD_MANIFEST" ] || { echo '[]' && return; }
  members=$(members_with_health "$(local_etcd)") || { echo null && return; }
  while IFS=';' read -r id name peer learner health client; do
    status=null
    [ "$health" = unreachable ] || [ -z "$client" ] || status=$(member_status_json "$client")
    list="$list,{\"id\":\"$id\",\"name\":\"$name\",\"peerUrl\":\"$peer\",\"isLearner\":$learner,\"health\":\"$health\",\"status\":$status}"
  done <<MEMBERS
$members
MEMBERS
  printf '[%s]\n' "${list#,}"
}

apiserver_versions() {
  as_admin get pods --namespace kube-system --selector component=kube-apiserver \
    --output 'jsonpath={range .items[*]}{.spec.containers[0].image}{"\n"}{end}' |
    sed -n 's/^[^@]*:\(v[0-9][0-9A-Za-z.+_-]*\).*/\1/p' | sort -u | tr '\n' ,
}

# Those of the two Leases that exist. The holder is read last, since it may be any text.
leaders_json() {
  local name lease list=''
  for name in kube-controller-manager kube-scheduler; do
    lease=$(as_admin get lease "$name" --namespace kube-system --ignore-not-found \
      --output 'jsonpath={.spec.renewTime};{.spec.holderIdentity}') || return 1
    [ -z "$lease" ] || list="$list,{\"name\":\"$name\",\"holder\":$(json_string "${lease#*;}"),\"renewTime\":$(json_string "${lease%%;*}")}"
  done
  printf '[%s]' "${list#,}"
}

# A report without them would pass for an older agent's, and hold no drain back. Where Rollcall only watches, it drains
# nothing, and the kubeconfig may not be allowed to read them.
report_leaders() {
  local leaders
  if leaders=$(leaders_json); then add_to_result leaders "$leaders"; else ! is_joined; fi
}

# write_pages FOLDER SECONDS: turns the files `leases` and `nodes` into `page.1`, `page.2`, ... and prints how many.
# Kubernetes allows no quote or semicolon in any of these fields.
write_pages() {
  sort -t';' -k1,1 "$1/nodes" | FOLDER=$1 awk -F';' -v now="$2" -v size="$NODES_PER_PAGE" -v steward="$(stored registration name)" '
    function flush(through,    file) {
      file = ENVIRON["FOLDER"] "/page." ++pages
      print "{\"after\":\"" after "\",\"through\":" through ",\"clusterTime\":" now "000,\"stewardRenewTime\":\"" renewed[steward] "\",\"nodes\":[" substr(list, 2) "]}" >file
      close(file)
      after = name; list = ""; count = 0
    }
    BEGIN { while ((getline <(ENVIRON["FOLDER"] "/leases")) > 0) { renewed[$1] = $2; lasts[$1] = $3 } }
    {
      name = $1
      list = list ",{\"name\":\"" name "\",\"uid\":\"" $2 "\",\"ready\":" ($3 == "True" ? "true" : "false")
      list = list ",\"podCidrs\":[" substr($4, 2) "],\"labels\":{" substr($5, 2) "},\"renewTime\":\"" renewed[name]
      list = list "\",\"leaseSeconds\":" (lasts[name] > 0 ? lasts[name] : 40)
      list = list ",\"message\":\"" $6 "\",\"cordonedBy\":" ($7 == "" ? "null" : "\"" $7 "\"") "}"
      if (++count == size) flush("\"" name "\"")
    }
    END { flush("null"); print pages }'
}

# Pages go out only once both lists are whole, because a name that a page lacks counts as gone.
task_report() {
  local now pages page=0
  # Too frequent for the log.
  DONE_MESSAGE=''
  add_to_result members "$(members_json)"
  now=$(date +%s)
  as_admin get nodes --output "go-template=$NODE_TEMPLATE" >"$WORK/nodes" &&
    as_admin get leases --namespace kube-node-lease --output "jsonpath=$LEASE_TEMPLATE" >"$WORK/leases" &&
    pages=$(write_pages "$WORK" "$now") || return 1
  add_to_result apiserverVersions "$(json_list "$(apiserver_versions)")"
  report_leaders || return 1
  if [ "$(argument servingRequests)" = true ] && [ -n "$(pending_serving_requests)" ]; then add_to_result hasServingRequests true; fi
  while [ "$page" -lt "$pages" ]; do
    page=$((page + 1))
    as_node "/v1/tasks/$TASK/nodes" "$(cat "$WORK/page.$page")" || { echo "$PROBLEM" >&2 && return 1; }
  done
}
