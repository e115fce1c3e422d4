import { machineIdIn } from "../clouds/accounts.ts";
import { sightMachines } from "../clouds/listings.ts";
import { doubtAbout } from "../clouds/rules/verification.ts";
import { findCloudAccount } from "../clouds/store/accounts.ts";
import type { Services } from "../db/services.ts";
import { Problem } from "../lib/problem.ts";
import type { Node } from "../nodes/store/nodes.ts";
import { findMachineProviderId, type JoinToken } from "./store/tokens.ts";

type Machine = Pick<Node, "providerId" | "addresses">;

const RETRY_SECONDS = 10;
/** Where only a person can put it right. */
const SLOW_RETRY_SECONDS = 60;
const NO_PROVIDER_ID = "This machine states no providerID. Set ROLLCALL_PROVIDER_ID.";

async function verifyOwnMachine(
  { db }: Services,
  token: JoinToken,
  name: string,
  { providerId }: Machine,
): Promise<void> {
  const expected = await findMachineProviderId(db, token.cluster, name);
  if (expected !== null && expected === providerId) return;
  const why = expected === null ? "The cloud has yet to show that one." : `This is ${providerId}.`;
  const detail = `Join token ${token.id} lets in only the machine ${name}. ${providerId === null ? NO_PROVIDER_ID : why}`;
  throw new Problem("machine_unverified", detail, RETRY_SECONDS);
}

async function verifyInCloud(services: Services, token: JoinToken, provider: string, machine: Machine): Promise<void> {
  const refusal = (why: string, seconds = SLOW_RETRY_SECONDS): Problem =>
    new Problem("machine_unverified", `Join token ${token.id} lets in only machines of ${provider}. ${why}`, seconds);
  if (machine.providerId === null) throw refusal(NO_PROVIDER_ID);
  const account = await findCloudAccount(services.db, token.cluster, provider);
  if (!account) throw refusal("That cloud account has been deleted. Save it again, or use another token.");
  const id = machineIdIn(account, machine.providerId);
  if (id === undefined) throw refusal(`${machine.providerId} cannot be a machine of that account.`);

  const sighting = (await sightMachines(services, account, [id], (last) => !doubtAbout(last, machine.addresses)))(id);
  const doubt = doubtAbout(sighting, machine.addresses);
  if (doubt) throw refusal(doubt, Math.max(1, Math.ceil((sighting.nextAt - Date.now()) / 1000)));
}

/** Refuses a machine that its token is not bound to. The caller sees to it that no node has the providerID. */
export async function verifyMachine(services: Services, token: JoinToken, machine: Machine): Promise<void> {
  if (token.machine !== null) await verifyOwnMachine(services, token, token.machine, machine);
  if (token.provider !== null) await verifyInCloud(services, token, token.provider, machine);
}
