# Waits for a program that has been given new files to work again. A wait that fails prints the program's last lines.

RESTART_MARK=rollcall-restart
KUBELET_SECONDS=120
# A kubelet answers before it has checked its reservations against the machine, and then exits.
KUBELET_STEADY_MS=8000

is_mirror_pod_ready() {
  [ "$(as_admin get pod "$1-$(stored registration name)" --namespace kube-system --request-timeout 5s \
    --output "jsonpath={.metadata.annotations.$RESTART_MARK} {.status.containerStatuses[0].ready}" 2>/dev/null)" = "$RESTART true" ]
}

pod_folders() {
  find "$(pod_logs_folder)" -path "*/kube-system_$1-*/$1/*.log" 2>/dev/null | awk -F/ '{ print $(NF - 2) }'
}

# has_new_container POD. The kubelet starts it only once the old one has gone.
has_new_container() {
  pod_folders "$1" | grep -qvxF -f "$WORK/folders"
}

# is_static_pod_back POD. A kubelet whose own apiserver was down may take over a minute to show that pod in Kubernetes.
is_static_pod_back() {
  case $1 in
    etcd) has_new_container etcd && is_etcd_healthy ;;
    kube-apiserver) has_new_container kube-apiserver ;;
    *) is_mirror_pod_ready "$1" ;;
  esac && { [ ! -e "$(manifest_of apiserver)" ] || is_apiserver_ready "$(preferred_address)"; }
}

# One restart may be chance, such as a port that the old pod still held.
has_pod_settled() {
  has_restarted "$1" "$WORK/restarted" 2 || is_static_pod_back "$1"
}

# restart_static_pod POD MANIFEST
restart_static_pod() {
  : >"$WORK/restarted"
  pod_folders "$1" >"$WORK/folders"
  remember "$KUBE_DIR/manifests/$1.yaml" && place_file "$2" "$KUBE_DIR/manifests/$1.yaml" 600 || return 1
  within "$STATIC_POD_SECONDS" has_pod_settled "$1" && is_static_pod_back "$1" && return
  echo "error: $1 did not come back. $(last_lines_of "$1" "$WORK/restarted")" >&2
  return 1
}

# is_served PORT NAME: that port of this node shows the certificate that is in pki/NAME.crt now.
is_served() {
  local served
  served=$(timeout 5 openssl s_client -connect "$(url_host "$(preferred_address)"):$1" </dev/null 2>/dev/null | openssl x509 2>/dev/null)
  [ "$served" = "$(openssl x509 -in "$KUBE_DIR/pki/$2.crt")" ]
}

kubelet_pid() {
  systemctl show --property MainPID --value kubelet.service
}

node_readiness() {
  as_kubelet get node "$(stored registration name)" --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}' 2>/dev/null
}

lease_time() {
  as_kubelet get lease "$(stored registration name)" --namespace kube-node-lease --output 'jsonpath={.spec.renewTime}' 2>/dev/null
}

# is_kubelet_back LEASE_TIME READINESS. A node that had no pod network before need not be Ready now.
is_kubelet_back() {
  local renewed
  is_kubelet_answering && renewed=$(lease_time) && [ "$renewed" != "$1" ] && { [ "$2" != True ] || [ "$(node_readiness)" = True ]; }
}

# has_kubelet_settled PID LEASE_TIME READINESS
has_kubelet_settled() {
  [ "$(kubelet_pid)" != "$1" ] || is_kubelet_back "$2" "$3"
}

restart_kubelet() {
  local readiness renewed pid
  readiness=$(node_readiness)
  : >"$WORK/restarted"
  systemctl restart kubelet.service
  pid=$(kubelet_pid) renewed=$(lease_time)
  nap "$KUBELET_STEADY_MS"
  [ "$pid" != 0 ] && within "$KUBELET_SECONDS" has_kubelet_settled "$pid" "$renewed" "$readiness" && [ "$(kubelet_pid)" = "$pid" ] && return
  echo "error: the kubelet did not come back. $(last_lines_of kubelet "$WORK/restarted")" >&2
  return 1
}

is_serving() {
  is_kubelet_answering && { [ ! -e "$(manifest_of apiserver)" ] || is_apiserver_ready "$(preferred_address)"; }
}
