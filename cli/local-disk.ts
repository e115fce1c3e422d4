import { statfs } from "node:fs/promises";
import type { WireProblem } from "../src/api/problem.ts";
import { limits } from "../src/lib/limits.ts";

/** Room for a few transactions. */
const LEAST_FREE_BYTES = 1024 * 1024;

/** The answer to give while the disk is full, or else 204. workerd itself calls that an internal error. */
export async function checkDisk(folder: string): Promise<Response> {
  const { bavail, bfree, bsize } = await statfs(folder);
  if ((process.getuid?.() === 0 ? bfree : bavail) * bsize >= LEAST_FREE_BYTES)
    return new Response(null, { status: 204 });
  const detail = "The disk that holds the local server's state is full. Free some space on it.";
  const problem: WireProblem = { title: "disk full", status: 503, code: "disk_full", detail };
  const headers = { "content-type": "application/problem+json", "retry-after": String(limits.busyRetrySeconds) };
  return Response.json(problem, { status: problem.status, headers });
}
