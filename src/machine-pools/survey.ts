import { connectAccount, scopeOf } from "../clouds/accounts.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import type { Cluster } from "../db/clusters.ts";
import type { Keyring } from "../lib/secrets/keyring.ts";
import { CloudError, orCloudError } from "../providers/cloud.ts";
import type { Machines } from "../providers/fleet.ts";
import { type CloudMachine, TAGS } from "../providers/rules/fleet.ts";
import { connectFleet } from "./fleets.ts";
import { clusterIdOf, tokenFor } from "./identity.ts";
import type { PoolFacts } from "./rules/pass.ts";
import { type CloudView, toLookUp } from "./rules/sightings.ts";
import type { StoredPool } from "./store.ts";

/** One account's list of a cluster's machines, which its pools share. */
export class Survey {
  readonly account: CloudAccount;
  readonly #keyring: Keyring;
  readonly #cluster: Cluster;
  /** Read before the list is, so a machine that is listed and not among them was made by a pass that has since committed. */
  readonly #pools: StoredPool[];
  #list: Promise<{ askedAt: number; listed: CloudMachine[] }> | undefined;
  #machines: Promise<Machines> | undefined;

  constructor(keyring: Keyring, cluster: Cluster, account: CloudAccount, pools: StoredPool[]) {
    this.#keyring = keyring;
    this.#cluster = cluster;
    this.account = account;
    this.#pools = pools;
  }

  machines(): Promise<Machines> {
    this.#machines ??= connectFleet(this.#keyring, this.account);
    return this.#machines;
  }

  #knownNames(): Set<string> {
    return new Set(this.#pools.flatMap(({ machines }) => machines.map(({ name }) => name)));
  }

  async #readList(): Promise<{ askedAt: number; listed: CloudMachine[] }> {
    const askedAt = Date.now();
    if (askedAt < (this.account.throttledUntil ?? 0))
      throw new CloudError("it has asked to be left alone", "throttled");
    return { askedAt, listed: await (await this.machines()).list(clusterIdOf(this.#cluster), this.#knownNames()) };
  }

  /** Those of no pool on record fall to the account's first. */
  async #unknownOf(name: string, listed: CloudMachine[]): Promise<CloudView["unknown"]> {
    const known = this.#knownNames();
    const pools = this.#pools.map(({ pool }) => pool);
    const first = pools.find(({ account }) => account === this.account.name);
    const poolOf = ({ tags }: CloudMachine): string | undefined =>
      (pools.find((pool) => pool.name === tags[TAGS.pool]) ?? first)?.name;
    const unknown = listed.filter((machine) => !known.has(machine.name) && poolOf(machine) === name);
    return Promise.all(
      unknown.map(async (machine) => ({
        ...machine,
        tokenId: (await tokenFor(this.#keyring, this.#cluster, name, machine.name))?.id,
      })),
    );
  }

  /** Throws the cloud's failure to list. A lookup that fails only leaves its machine, and those after it, unknown. */
  async view(facts: PoolFacts): Promise<CloudView> {
    this.#list ??= this.#readList();
    const { askedAt, listed } = await this.#list;
    const lookups: CloudView["lookups"] = new Map();
    const fates: CloudView["fates"] = new Map(listed.flatMap(({ name, fate }) => (fate ? [[name, fate]] : [])));
    const [cloud, { explain }] = await Promise.all([connectAccount(this.#keyring, this.account), this.machines()]);
    for (const { id, name, phase, fate } of toLookUp(facts, listed)) {
      const answer = await orCloudError(cloud.get(id ?? ""));
      if (answer instanceof CloudError) break;
      lookups.set(id ?? "", answer);
      const words =
        explain && fate && phase === "Booting" && answer === "absent" && (await orCloudError(explain(fate)));
      if (typeof words === "string" && words) fates.set(name, words);
    }
    const unknown = await this.#unknownOf(facts.pool.name, listed);
    const exchange = { account: this.account.name, scope: scopeOf(this.account), askedAt, answeredAt: Date.now() };
    return { ...exchange, listed, lookups, fates, unknown };
  }
}
