import { env } from "cloudflare:workers";
import { call, ok } from "../support/api.ts";

/** Makes a named token. `call` sends a request with it, and `make` has it make another. */
export async function namedToken(fields = {}, maker = env.ADMIN_TOKEN) {
  const body = { name: "alice", access: "admin", ...fields };
  const made = await ok(call("POST", "/v1/admin-tokens", { bearer: maker, body }));
  const send = (method, path, body, options) => call(method, path, { bearer: made.token, body, ...options });
  return { ...made, call: send, make: (more) => namedToken(more, made.token) };
}

export const from = (address) => ({ headers: { "cf-connecting-ip": address } });
