import { Problem } from "../problem.ts";
import { randomHex, sha256, utf8 } from "./bytes.ts";
import { type Keyring, sign, verify } from "./keyring.ts";

const NODE_CREDENTIAL = /^rcn_([0-9a-f]{8})_([0-9a-f]{32})_([0-9a-f]{64})$/;

/** The id is in the token, so that one found in a launch template can be looked up and revoked. */
export function mintJoinToken(): { id: string; token: string } {
  const id = randomHex(6);
  return { id, token: `rct_${id}_${randomHex(24)}` };
}

export function mintAdminToken(): { id: string; token: string } {
  const id = randomHex(6);
  return { id, token: `rca_${id}_${randomHex(24)}` };
}

export function isNamedAdminToken(bearer: string): boolean {
  return bearer.startsWith("rca_");
}

export function isNodeCredential(bearer: string): boolean {
  return bearer.startsWith("rcn_");
}

/** Signed and not stored: a forgery is refused without a query, and a lost reply can be given again. */
export async function nodeCredential({ current }: Keyring, nodeId: string): Promise<string> {
  return `rcn_${current.id}_${nodeId}_${await sign(current, `node ${nodeId}`)}`;
}

export interface NodeCaller {
  nodeId: string;
  /** Signed with a secret that is being rotated out. */
  outdated: boolean;
}

export async function verifyNodeCredential(keyring: Keyring, credential: string): Promise<NodeCaller> {
  const [, keyId, nodeId, signature] = NODE_CREDENTIAL.exec(credential) ?? [];
  const key = keyring.all.find(({ id }) => id === keyId);
  if (keyId && !key) {
    throw new Problem("unknown_node", "This credential was signed with another ROLLCALL_SECRET. Register again.");
  }
  if (key && nodeId && signature && (await verify(key, `node ${nodeId}`, signature))) {
    return { nodeId, outdated: key !== keyring.current };
  }
  throw new Problem("invalid_credential", "This is not a valid node credential. Use the one from POST /v1/register.");
}

/** Compares digests, so that the time taken gives away neither content nor length. */
export async function isSameSecret(a: string, b: string): Promise<boolean> {
  return crypto.subtle.timingSafeEqual(utf8(await sha256(a)), utf8(await sha256(b)));
}
