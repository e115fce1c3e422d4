import { machineIdIn } from "../clouds/accounts.ts";
import { sightMachines } from "../clouds/listings.ts";
import type { Sighting } from "../clouds/rules/verification.ts";
import { listCloudAccounts } from "../clouds/store/accounts.ts";
import { commit, type Db, type Statement, untilCommitted } from "../db/db.ts";
import { insertEvents } from "../db/events.ts";
import type { Services } from "../db/services.ts";
import type { EventDraft } from "../lib/events.ts";
import { limits } from "../lib/limits.ts";
import { Problem } from "../lib/problem.ts";
import { sha256 } from "../lib/secrets/bytes.ts";
import type { JoinRequest } from "./store/join-requests.ts";
import {
  countJoinRequests,
  findJoinRequest,
  insertJoinRequest,
  listJoinRequests,
  updateJoinRequest,
  useApproval,
} from "./store/join-requests.ts";
import type { JoinToken } from "./store/tokens.ts";

type Applicant = Pick<JoinRequest, "name" | "nonceHash" | "providerId" | "addresses" | "from">;

const RETRY_SECONDS = 10;
/** A machine that waits should not cost a row with each try. */
const NOTE_ASKING_EVERY_MS = 60_000;

function eventAbout(request: JoinRequest, reason: EventDraft["reason"], message: string): EventDraft {
  const { id, name, role, tokenId, from, addresses, providerId: providerID } = request;
  return { reason, message, evidence: { request: id, name, role, tokenId, from, addresses, providerID } };
}

async function openRequest(db: Db, request: JoinRequest): Promise<void> {
  const { cluster, tokenId, name, role, from, askedAt } = request;
  if ((await countJoinRequests(db, cluster, tokenId, askedAt)) >= limits.joinRequestsPerToken) {
    const detail = `${limits.joinRequestsPerToken} machines wait for approval with join token ${tokenId} already.`;
    throw new Problem("rate_limited", detail, limits.quotaRetrySeconds);
  }
  const message = `A machine at ${from ?? "an unknown address"} asks to become the ${role} node ${name}.`;
  const events = insertEvents(db, cluster, [eventAbout(request, "ApprovalRequested", message)], askedAt);
  await commit(db, [...insertJoinRequest(db, request), ...events]);
}

/** Returns what uses the approval up, to commit with the registration. Without one, it notes the request and refuses. */
export async function requireApproval(
  db: Db,
  token: JoinToken,
  applicant: Applicant,
  now: number,
): Promise<Statement[]> {
  if (!token.requireApproval) return [];
  const { name, nonceHash, providerId, addresses, from } = applicant;
  const id = (await sha256(JSON.stringify([token.id, name, nonceHash, providerId, addresses]))).slice(0, 32);
  const key = { cluster: token.cluster, id };
  const known = await findJoinRequest(db, key, now);
  if (known?.approvedAt) return useApproval(db, key);

  if (!known) {
    const stated = { name, nonceHash, providerId, addresses, from, tokenId: token.id, role: token.role };
    await openRequest(db, { ...key, ...stated, askedAt: now, lastAskedAt: now, approvedAt: null });
  } else if (now - known.lastAskedAt >= NOTE_ASKING_EVERY_MS) {
    await commit(db, updateJoinRequest(db, key, { lastAskedAt: now, from }));
  }
  const detail = `This machine waits for an admin to run: rollcall approve node ${name} --id ${id} -c ${token.cluster}`;
  throw new Problem("approval_required", detail, RETRY_SECONDS);
}

/** Without an `id`, only one machine may be asking for the name. Repeating it is harmless. */
export function approve(db: Db, cluster: string, name: string, id: string | undefined): Promise<JoinRequest> {
  return untilCommitted(async () => {
    const now = Date.now();
    const found =
      id === undefined
        ? await listJoinRequests(db, { cluster, name }, { limit: 2, after: undefined }, now)
        : [await findJoinRequest(db, { cluster, id }, now)];
    const [request, rival] = found.filter((one) => one?.name === name);
    if (!request) {
      const which = id === undefined ? "" : " under that id";
      throw new Problem("join_request_not_found", `No machine is asking to become ${name}${which}.`);
    }
    if (rival) {
      const cause = `Several machines are asking to become ${name}.`;
      throw new Problem("ambiguous_request", {
        http: `${cause} Find the right one in GET /v1/clusters/${cluster}/join-requests, and add ?id=ID.`,
        command: `${cause} Find the right one with rollcall get join-requests, and add --id.`,
      });
    }
    if (request.approvedAt !== null) return request;
    const event = eventAbout(request, "NodeApproved", `Approved the machine that asks to become ${name}.`);
    const statements = [
      ...updateJoinRequest(db, request, { approvedAt: now }),
      ...insertEvents(db, cluster, [event], now),
    ];
    return (await commit(db, statements)) ? { ...request, approvedAt: now } : undefined;
  });
}

export type SightedRequest = JoinRequest & { sighting: Sighting | undefined };

/** Adds what the cloud says, where an account covers the providerID. Of several, one that shows the machine speaks. */
export async function withSightings(
  services: Services,
  cluster: string,
  requests: JoinRequest[],
): Promise<SightedRequest[]> {
  const sighted = requests.map((request): SightedRequest => ({ ...request, sighting: undefined }));
  for (const account of await listCloudAccounts(services.db, cluster)) {
    const open = sighted.flatMap((request) => {
      const id = request.sighting?.machine ? undefined : machineIdIn(account, request.providerId);
      return id === undefined ? [] : { request, id };
    });
    if (open.length === 0) continue;
    const ids = open.map(({ id }) => id);
    const sightingOf = await sightMachines(services, account, ids, ({ machine }) => machine?.state === "running");
    for (const { request, id } of open) request.sighting = sightingOf(id);
  }
  return sighted;
}
