# etcd's JSON gateway, with the client certificate that kubeadm leaves on every control-plane node.
# Member ids are 64 bits, so they stay text: awk and jq would round them.

ETCD_MANIFEST=$KUBE_DIR/manifests/etcd.yaml

# kubeadm has etcd listen on the loopback address of the node's own family, and not on the other.
local_etcd() {
  if grep -qs -e '- --listen-client-urls=.*\[::1\]' "$ETCD_MANIFEST"; then echo 'https://[::1]:2379'; else echo https://127.0.0.1:2379; fi
}

etcd_curl() {
  local pki="$KUBE_DIR/pki/etcd"
  curl -q --silent --globoff --noproxy '*' --connect-timeout 2 --max-time 5 \
    --cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" "$@"
}

# etcd_status URL PATH: a field of that member's status.
etcd_status() {
  etcd_curl --fail --data '{}' "$1/v3/maintenance/status" | json_field "$2"
}

# Turns a member list into lines of ID;NAME;PEER_URL;CLIENT_URL;IS_LEARNER, in which nothing needs escaping.
parse_members() {
  walk_json '
    function visit(path, text) { gsub("[^][A-Za-z0-9_.:/-]", "_", text); value[path] = text }
    END {
      for (count = 0; ((member = "members." count ".") "ID") in value; count++) {
        printf "%s;%s;", value[member "ID"], value[member "name"]
        printf "%s;%s;", value[member "peerURLs.0"], value[member "clientURLs.0"]
        print (value[member "isLearner"] == "true" ? "true" : "false")
      }
    }'
}

# list_members URL. Fails on an empty list, which no running etcd has.
list_members() {
  etcd_curl --fail --data '{}' "$1/v3/cluster/member/list" | parse_members | grep .
}

# member_health CLIENT_URL
member_health() {
  local answer
  [ -n "$1" ] || { echo unhealthy && return; }
  # A full etcd has not lost its quorum.
  answer=$(etcd_curl --write-out ' connected=%{time_connect}' "$1/health?exclude=NOSPACE")
  # 7 and 28 are curl's "could not connect" and "timed out". Any other failure may be this node's own.
  case $?:$answer in
    0:*'"health":"true"'*) echo healthy ;;
    7:* | 28:*' connected=0.000000') echo unreachable ;;
    *) echo unhealthy ;;
  esac
}

is_etcd_healthy() {
  [ "$(member_health "$(local_etcd)")" = healthy ]
}

# members_with_health URL: lines of ID;NAME;PEER_URL;IS_LEARNER;HEALTH;CLIENT_URL.
members_with_health() {
  local members id name peer client learner
  members=$(list_members "$1") || return 1
  printf '%s\n' "$members" | while IFS=';' read -r id name peer client learner; do
    echo "$id;$name;$peer;$learner;$(member_health "$client");$client"
  done
}

# removal_preflight ID REASON, with members_with_health on standard input: prints why not, if the member must stay.
# It is the last check, as Rollcall's facts are seconds old.
removal_preflight() {
  awk -F';' -v id="$1" -v reason="$2" '
    { is_voter = $4 == "false"; is_well = is_voter && $5 == "healthy"; voters += is_voter; well += is_well }
    $1 "" == id "" { found = 1; health = $5; unfinished = !is_voter || $2 == ""; next }
    { voters_left += is_voter; well_left += is_well }
    END {
      if (!found) exit
      if (well * 2 <= voters) print "etcd has lost quorum"
      else if (well_left * 2 <= voters_left) print "the voters that remain would have no quorum"
      else if (reason == "NodeRemoved" && health != "unreachable") print "the member answers"
      else if (reason == "JoinAbandoned" && !unfinished) print "the member has become a voter"
    }'
}

# may_remove_member URL ID REASON
may_remove_member() {
  local members failure
  members=$(members_with_health "$1") || { echo "cannot list etcd's members" >&2 && return 1; }
  failure=$(printf '%s\n' "$members" | removal_preflight "$2" "$3")
  [ -z "$failure" ] || { echo "not removing etcd member $2: $failure" >&2 && return 1; }
}

# remove_member URL ID REASON
remove_member() {
  local members failure tries=0
  may_remove_member "$@" || return 1
  if is_etcd_leader "$1" "$2"; then
    transfer_leadership "$1" "$2"
    # That may have taken seconds.
    may_remove_member "$@" || return 1
  fi
  # The reply is no proof: etcd answers a wrong id as it does a member that is already gone.
  failure=$(etcd_curl --data "{\"ID\":\"$2\"}" "$1/v3/cluster/member/remove" | json_field message)
  until members=$(list_members "$1") && ! printf '%s\n' "$members" | grep -q "^$2;"; do
    tries=$((tries + 1))
    [ "$tries" -lt 5 ] || { echo "etcd member $2 is still listed. $failure" >&2 && return 1; }
    sleep 1
  done
}

# This machine's line of a member list, by the URL that its etcd advertises. A copied disk's is another machine's.
own_member() {
  local url
  url=$(sed -n 's/^ *- --initial-advertise-peer-urls=\([^,]*\).*/\1/p' "$ETCD_MANIFEST" 2>/dev/null)
  is_in_state foreign || grep -F ";${url:-https://$(url_host "$(preferred_address)"):}"
}

# An etcd that answers, another node's if possible: this node's own stops when its member is removed.
reachable_etcd() {
  local url
  for url in $(words "$(stored apiservers urls)") "$(local_etcd)"; do
    url=${url%:*}:2379
    [ "$url" != "https://$(url_host "$(preferred_address)"):2379" ] || continue
    if list_members "$url" >/dev/null; then echo "$url" && return; fi
  done
  return 1
}

# What wiping this machine would do to etcd: `out` (nothing), `last`, `voter`, or `unknown`.
etcd_role() {
  local url members
  [ -e "$ETCD_MANIFEST" ] || { echo out && return; }
  if ! url=$(reachable_etcd) || ! members=$(list_members "$url"); then
    echo unknown
    return
  fi
  case $(printf '%s\n' "$members" | own_member) in
    '' | *';true') echo out ;;
    "$members") echo last ;;
    *) echo voter ;;
  esac
}

# For when Rollcall cannot have it done: after a failed join, or once the node is off the roll.
remove_own_member() {
  local url id
  url=$(reachable_etcd) || return 1
  id=$(list_members "$url" | own_member | cut -d';' -f1)
  [ -z "$id" ] || remove_member "$url" "$id" Retiring
}
