import type { Context } from "hono";
import { useAdminToken } from "../access/admin-tokens.ts";
import type { Access, Operator } from "../access/rules/scope.ts";
import { findAdminToken } from "../access/store.ts";
import { type Change, sectionsOf } from "../configuration/rules/changes.ts";
import { readIp } from "../lib/addresses.ts";
import { isNamedAdminToken, isSameSecret } from "../lib/secrets/bearer.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import type { AppEnv } from "./router.ts";

export function callerAddress(c: Context<AppEnv>): string | null {
  const address = c.req.header("cf-connecting-ip") ?? "";
  return readIp(address) ? address : null;
}

/** The tokens that are Worker secrets, and so speak for every cluster. */
export function rootsOf(c: Context<AppEnv>): { operator: Operator; token: string }[] {
  const root = (name: string, access: Access, token: string | undefined) =>
    token ? [{ operator: { name, access, tokenId: null, clusters: null, expiresAt: null }, token }] : [];
  return [
    ...root("ADMIN_TOKEN", "admin", c.var.services.adminToken),
    ...root("READ_TOKEN", "read", c.env.READ_TOKEN?.trim()),
  ];
}

export async function findRoot(c: Context<AppEnv>, bearer: string): Promise<Operator | undefined> {
  for (const { operator, token } of rootsOf(c)) {
    if (await isSameSecret(bearer, token)) return operator;
  }
  return undefined;
}

/** Nothing, for what was never an admin's token. One that has ended is refused. */
export async function findOperator(c: Context<AppEnv>, bearer: string): Promise<Operator | undefined> {
  const root = await findRoot(c, bearer);
  if (root || !isNamedAdminToken(bearer)) return root;
  const { db } = c.var.services;
  const token = await findAdminToken(db, "hash", await sha256(bearer));
  return token && useAdminToken(db, token, callerAddress(c));
}

/** kubeadm's extra arguments and patches may hold secrets, so a read token learns only which sections are set. */
export function shownTo<View extends { kubeadm: Record<string, unknown>; pendingChanges?: Change[] }>(
  { access }: Operator,
  view: View,
): View {
  if (access === "admin") return view;
  const sections = view.pendingChanges && sectionsOf(view.pendingChanges);
  return {
    ...view,
    kubeadm: Object.fromEntries(Object.keys(view.kubeadm).map((section) => [section, "hidden"])),
    pendingChanges: sections?.map((setting) => ({ setting, from: "hidden", to: "hidden" })),
  };
}
