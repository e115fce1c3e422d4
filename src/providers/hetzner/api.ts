import { z } from "zod";
import type { Location } from "../cloud.ts";
import { paged } from "../http.ts";
import { bearerSession, type JsonApi, jsonApi } from "../json-api.ts";
import type { TokenCredentials } from "../rules/credentials.ts";
import { untilPartlyRefilled } from "../rules/rate-limits.ts";

const API = "https://api.hetzner.cloud/v1";
const MAX_PAGE_SIZE = 50;

const errors = z.object({ error: z.object({ code: z.string() }) }).transform((body) => body.error.code);
const pageShape = z.object({ meta: z.object({ pagination: z.object({ next_page: z.int().nullish() }) }).optional() });

export const hetznerStates = { running: ["running"], stopped: ["off"] };

export function hetznerApi({ token }: TokenCredentials, { endpoint }: Location): JsonApi {
  return jsonApi(() => bearerSession(endpoint ?? API, token), errors, untilPartlyRefilled);
}

export function hetznerList<Item>(
  api: JsonApi,
  collection: string,
  item: z.ZodType<Item>,
  filter = "",
): AsyncGenerator<Item> {
  return paged(async (page: number | undefined) => {
    const reply = await api.send("GET", `/${collection}?per_page=${MAX_PAGE_SIZE}&page=${page ?? 1}${filter}`);
    const items = api.expect(reply, z.object({ [collection]: z.array(item) }))[collection] ?? [];
    return { items, next: api.expect(reply, pageShape).meta?.pagination.next_page ?? undefined };
  });
}
