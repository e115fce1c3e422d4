# A backup's way to the bucket and back, which is through Rollcall: no node has a credential for the bucket.

TRANSFER_TRIES=5

# persistently COMMAND...: for a call to Rollcall that a passing fault may fail.
persistently() {
  local tries=0
  until "$@"; do
    tries=$((tries + 1))
    case $PROBLEM_CODE in task_withdrawn | node_removed) tries=$TRANSFER_TRIES ;; esac
    [ "$tries" -lt "$TRANSFER_TRIES" ] || { echo "error: $PROBLEM" >&2 && return 1; }
    nap "$(retry_delay_ms "$tries" 30)"
  done
}

# transfer PATH OUTPUT CURL_OPTION...: as call_api, for what is too large for a variable. Only a stall ends it.
transfer() {
  local path="$1" output="$2" status
  shift 2
  PROBLEM_CODE='' RETRY_AFTER=0
  printf '%s\n' "Authorization: Bearer $(stored registration credential)" 'Accept: text/plain' >"$WORK/request"
  if ! status=$(rollcall_curl "$path" --speed-limit 1000 --speed-time 120 --header "@$WORK/request" --output "$output" \
    --dump-header "$WORK/headers" --write-out '%{http_code}' "$@" 2>"$WORK/curl"); then
    PROBLEM=$(cat "$WORK/curl")
    return 1
  fi
  [ "$status" != 200 ] || return 0
  read_problem "$status" "$WORK/headers" "$output"
  return 1
}

# upload_parts ID FILE: sets ETAGS to the members of a JSON array.
upload_parts() {
  local bytes part_bytes part=0
  ETAGS='' bytes=$(wc -c <"$2")
  persistently call_api 60 "$(stored registration credential)" "/v1/backups/$1/upload" '{}' || return 1
  part_bytes=$(reply partBytes)
  is_number "$part_bytes" && [ "$part_bytes" -gt 0 ] || refuse "part size" || return
  while [ $((part * part_bytes)) -lt "$bytes" ]; do
    tail -c "+$((part * part_bytes + 1))" "$2" | head -c "$part_bytes" >"$2.part" || return 1
    part=$((part + 1))
    persistently transfer "/v1/backups/$1/parts/$part" "$WORK/reply" --upload-file "$2.part" --header Expect: || return 1
    ETAGS="$ETAGS${ETAGS:+,}$(json_string "$(field etag <"$WORK/reply")")"
  done
}

# fetch_backup RESTORE FILE SHA256. Returns 2 if the bucket gives something else, or nothing, twice over.
fetch_backup() {
  local _
  for _ in first second; do
    if transfer "/v1/restores/$1/backup" "$2"; then
      [ "$(checksum_of "$2")" != "$3" ] || return 0
      PROBLEM="its $(wc -c <"$2") bytes do not have the SHA-256 that was recorded when it was taken."
    elif [ "$PROBLEM_CODE" != backup_lost ]; then
      echo "error: cannot fetch the backup: $PROBLEM" >&2
      return 1
    fi
  done
  echo "error: $PROBLEM" >&2
  return 2
}
