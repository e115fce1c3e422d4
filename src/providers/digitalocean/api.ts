import { z } from "zod";
import type { Location } from "../cloud.ts";
import { paged } from "../http.ts";
import { bearerSession, type JsonApi, jsonApi } from "../json-api.ts";
import type { TokenCredentials } from "../rules/credentials.ts";
import { untilReset } from "../rules/rate-limits.ts";

const API = "https://api.digitalocean.com";
const MAX_PAGE_SIZE = 200;

// A droplet or balancer that is merely busy has the same code as a request that can never work.
const errors = z.object({ id: z.string(), message: z.string().default("") }).transform(({ id, message }) => {
  if (/pending event/i.test(message)) return "pending_event";
  return /processes previous actions/i.test(message) ? "pending_actions" : id;
});
const linksShape = z.object({
  links: z.object({ pages: z.object({ next: z.string().nullish() }).nullish() }).nullish(),
});

export function digitalOceanApi({ token }: TokenCredentials, { endpoint }: Location): JsonApi {
  return jsonApi(() => bearerSession(`${endpoint ?? API}/v2`, token), errors, untilReset);
}

/** Counts pages itself. The `next` link is a whole URL, and following it could take the token elsewhere. */
export function digitalOceanList<Item>(
  api: JsonApi,
  collection: string,
  item: z.ZodType<Item>,
  filter = "",
): AsyncGenerator<Item> {
  return paged(async (page: number | undefined = 1) => {
    const reply = await api.send("GET", `/${collection}?per_page=${MAX_PAGE_SIZE}&page=${page}${filter}`);
    const items = api.expect(reply, z.object({ [collection]: z.array(item) }))[collection] ?? [];
    return { items, next: api.expect(reply, linksShape).links?.pages?.next ? page + 1 : undefined };
  });
}

// The API's definition does not say what `archive` means, so it proves nothing.
export const dropletStates = { running: ["active"], stopped: ["off"] };

export async function* listDroplets<Item>(api: JsonApi, droplet: z.ZodType<Item>): AsyncGenerator<Item> {
  yield* digitalOceanList(api, "droplets", droplet);
  // The plain list leaves these out.
  yield* digitalOceanList(api, "droplets", droplet, "&type=gpus");
}
