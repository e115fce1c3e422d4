import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import type { CookieOptions } from "hono/utils/cookie";
import { useAdminToken } from "../../access/admin-tokens.ts";
import { adminTokenState, type Operator } from "../../access/rules/scope.ts";
import { findAdminToken } from "../../access/store.ts";
import { sign, verify } from "../../lib/secrets/keyring.ts";
import { callerAddress, rootsOf } from "../operators.ts";
import type { AppEnv } from "../router.ts";

export const SESSION_COOKIE = "rollcall_session";
const SESSION_SECONDS = 12 * 3600;

/** A Worker secret is signed and not carried, so the cookie gives none away, and ends when the secret is changed. */
function claim(expiresAt: string, secretOrTokenId: string): string {
  return `dashboard ${expiresAt} ${secretOrTokenId}`;
}

/** The `__Host-` prefix keeps other Workers of the same account from setting it. It needs HTTPS, which loopback lacks. */
function cookieOptions(c: Context<AppEnv>): CookieOptions {
  const options = { path: "/", httpOnly: true, sameSite: "Lax" } as const;
  return new URL(c.req.url).protocol === "https:" ? { ...options, secure: true, prefix: "host" } : options;
}

/** Cookies do not keep to a port, so two local servers would sign each other out. */
function cookieName(c: Context<AppEnv>): string {
  const { port } = new URL(c.req.url);
  return port ? `${SESSION_COOKIE}_${port}` : SESSION_COOKIE;
}

export async function startSession(c: Context<AppEnv>, { tokenId }: Operator, token: string): Promise<void> {
  const expiresAt = String(Date.now() + SESSION_SECONDS * 1000);
  const signature = await sign(c.var.services.keyring.current, claim(expiresAt, tokenId ?? token));
  const cookie = [expiresAt, signature, tokenId ?? []].flat().join(".");
  setCookie(c, cookieName(c), cookie, { ...cookieOptions(c), maxAge: SESSION_SECONDS });
}

export function endSession(c: Context<AppEnv>): void {
  deleteCookie(c, cookieName(c), cookieOptions(c));
}

/** A named token is read for each page, so its sessions end with it. */
export async function findSession(c: Context<AppEnv>): Promise<Operator | undefined> {
  const { db, keyring } = c.var.services;
  const cookie = getCookie(c, cookieName(c), cookieOptions(c).prefix) ?? "";
  const [, expiresAt, signature, tokenId] = /^(\d{1,15})\.([0-9a-f]{64})(?:\.([0-9a-f]{12}))?$/.exec(cookie) ?? [];
  if (!expiresAt || !signature || Date.now() >= Number(expiresAt)) return undefined;
  const isSignedFor = (subject: string): Promise<boolean> =>
    verify(keyring.current, claim(expiresAt, subject), signature);
  if (tokenId !== undefined) {
    const token = (await isSignedFor(tokenId)) && (await findAdminToken(db, "id", tokenId));
    return token && adminTokenState(token, Date.now()) === "active"
      ? useAdminToken(db, token, callerAddress(c))
      : undefined;
  }
  for (const { operator, token } of rootsOf(c)) if (await isSignedFor(token)) return operator;
  return undefined;
}
