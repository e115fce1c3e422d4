/** Every `code` that the API can answer with, and its HTTP status. Codes are a stable interface. */
export const problemStatuses = {
  malformed_body: 400,
  missing_token: 401,
  invalid_token: 401,
  token_expired: 401,
  token_revoked: 401,
  token_used_up: 401,
  invalid_credential: 401,
  unknown_node: 401,
  wrong_cluster: 403,
  role_mismatch: 403,
  read_only_token: 403,
  foreign_form: 403,
  token_too_wide: 403,
  wrong_user: 403,
  machine_unverified: 403,
  approval_required: 403,
  route_not_found: 404,
  cluster_not_found: 404,
  node_not_found: 404,
  token_not_found: 404,
  admin_token_not_found: 404,
  join_request_not_found: 404,
  provider_not_found: 404,
  manifest_not_found: 404,
  file_not_found: 404,
  upgrade_not_found: 404,
  kubeconfig_not_found: 404,
  reserved_ip_not_found: 404,
  pool_not_found: 404,
  dns_not_found: 404,
  webhook_not_found: 404,
  backup_policy_not_found: 404,
  backup_not_found: 404,
  restore_not_found: 404,
  machine_pool_not_found: 404,
  machine_not_found: 404,
  body_too_slow: 408,
  ambiguous_request: 409,
  machine_pool_not_empty: 409,
  cannot_change_machines: 409,
  name_in_use: 409,
  name_mismatch: 409,
  provider_id_in_use: 409,
  cidr_exhausted: 409,
  cidr_conflict: 409,
  node_alive: 409,
  node_id_mismatch: 409,
  cluster_not_empty: 409,
  immutable_setting: 409,
  manifest_conflict: 409,
  grant_lost: 409,
  join_refused: 409,
  task_withdrawn: 409,
  last_member: 409,
  cannot_back_up: 409,
  cannot_restore: 409,
  cannot_change_role: 409,
  cannot_cordon: 409,
  cannot_reclaim: 409,
  cannot_retire: 409,
  cannot_sign: 409,
  cannot_upgrade: 409,
  upgrade_in_progress: 409,
  upgrade_ended: 409,
  provider_in_use: 409,
  release_refused: 409,
  too_many_webhooks: 409,
  node_removed: 410,
  backup_lost: 410,
  body_too_large: 413,
  invalid_request: 422,
  too_complex: 422,
  invalid_name: 422,
  invalid_nonce: 422,
  invalid_address: 422,
  invalid_cidr: 422,
  invalid_label: 422,
  forbidden_label: 422,
  invalid_taint: 422,
  invalid_provider_id: 422,
  invalid_endpoint: 422,
  invalid_manifest: 422,
  download_failed: 422,
  digest_mismatch: 422,
  invalid_cursor: 422,
  version_skew: 422,
  version_unknown: 422,
  credentials_refused: 422,
  cloud_unreachable: 422,
  unsupported_by_cloud: 422,
  unknown_address: 422,
  invalid_balancer: 422,
  invalid_selector: 422,
  webhook_failed: 422,
  invalid_key: 422,
  invalid_template: 422,
  storage_failed: 422,
  rate_limited: 429,
  internal_error: 500,
  not_configured: 503,
  busy: 503,
  disk_full: 503,
} as const;

export type ProblemCode = keyof typeof problemStatuses;

/** A cure that names a route or a parameter, as it reads to each kind of caller. */
export interface Wording {
  http: string;
  command: string;
}

/** For a sentence that names a query flag: `?destroyCluster=true` over HTTP is the command's `--destroy-cluster`. */
export function withFlag(name: string, sentence: (flag: string) => string): Wording {
  const option = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return { http: sentence(`?${name}=true`), command: sentence(`--${option}`) };
}

/** A refusal whose message is meant for the caller: it names the cause and, where there is one, the cure. */
export class Problem extends Error {
  readonly code: ProblemCode;
  readonly retryAfterSeconds: number | undefined;
  readonly commandDetail: string | undefined;

  constructor(code: ProblemCode, detail: string | Wording, retryAfterSeconds?: number) {
    super(typeof detail === "string" ? detail : detail.http);
    this.commandDetail = typeof detail === "string" ? undefined : detail.command;
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** Escapes what a terminal would act on, or a reader would not see. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escaped);
}

/** A caller's text, made short and safe to repeat in a message. A no-break space shows, as it is often the fault. */
export function quote(text: string): string {
  const short = text.length > 80 ? `${text.slice(0, 80)}...` : text;
  return `'${printable(short).replace(/(?! )\p{Zs}/gu, escaped)}'`;
}
