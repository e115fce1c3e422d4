import type { Services } from "../db/services.ts";
import { decodeText } from "../lib/documents/index.ts";
import { rootMessage } from "../lib/errors.ts";
import { requireFetchable } from "../lib/fetchable.ts";
import { limits } from "../lib/limits.ts";
import { Problem, printable } from "../lib/problem.ts";
import { toHex } from "../lib/secrets/bytes.ts";
import { readAtMost } from "../lib/streams.ts";
import { parseSourceUrl, type Source, withoutQuery } from "./rules/source.ts";

const MOST_REDIRECTS = 5;

/** By hand, so that each step is held to the rule for a manifest's URL. */
async function follow(start: string, signal: AbortSignal): Promise<Response> {
  let url = start;
  for (let count = 0; count <= MOST_REDIRECTS; count++) {
    const response = await fetch(url, { redirect: "manual", signal });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.status < 400 && response.headers.get("location");
    if (!location) throw new Error(`it answered HTTP ${response.status}`);
    url = parseSourceUrl(new URL(location, url).href);
  }
  throw new Error("it redirects too often");
}

async function readWhole({ body }: Response, maxBytes: number): Promise<Uint8Array> {
  const bytes = await readAtMost(body, maxBytes);
  if (!bytes) throw new Error(`it is over ${maxBytes / 1024} KiB`);
  return bytes;
}

/** The text of a file, if it is the one that was pinned. */
export async function download(services: Services, source: Source, maxBytes: number): Promise<string> {
  requireFetchable(services, "The manifest", source.url);
  const { url, sha256 } = withoutQuery(source);
  const bytes = await follow(source.url, AbortSignal.timeout(limits.downloadSeconds * 1000))
    .then((response) => readWhole(response, maxBytes))
    .catch((error: unknown) => {
      const cause = printable(rootMessage(error).replace(/\?\S*/g, "").replace(/\.$/, ""));
      throw new Problem("download_failed", `Cannot fetch ${url}: ${cause}. Nothing was saved.`);
    });
  const found = toHex(await crypto.subtle.digest("SHA-256", bytes));
  if (found === sha256) return decodeText(bytes);
  throw new Problem("digest_mismatch", `The SHA-256 of ${url} is ${found}, and not ${sha256}. Nothing was saved.`);
}
