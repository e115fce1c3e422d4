import { env } from "cloudflare:workers";
import { Decrypter, Encrypter } from "age-encryption";
import { toHex } from "../../../src/lib/secrets/bytes.ts";
import { admin, advance, call, ok } from "./api.ts";
import { standInEc2 } from "./ec2.ts";
import { rollingCluster } from "./upgrade.ts";

export const RECOVERY_VERBS = ["back-up", "prepare-restore", "start-restored", "settle-restored", "defragment"];
export const REVISION = 4711;

const checksumOf = async (text) => toHex(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));

export async function decrypt(text, identity) {
  const decrypter = new Decrypter();
  decrypter.addIdentity(identity);
  return decrypter.decrypt(
    Uint8Array.from(text.match(/../g), (pair) => Number.parseInt(pair, 16)),
    "text",
  );
}

export const sendPart = ({ credential }, backup, text, headers) =>
  call("PUT", `/v1/backups/${backup}/parts/1`, {
    bearer: credential,
    raw: text,
    headers: { "content-length": String(text.length), ...headers },
  });

/**
 * A pretend cluster on EC2 whose agents take backups, to the real local R2, and restore them.
 * `trouble` and `log` are as in `rollingCluster`. A machine whose `ignoresEpoch` is set never stops for a restore.
 */
export async function backedUpCluster(names, settings) {
  const cluster = await rollingCluster({ settings, collection: "rollouts" }, []);
  const { world, path, trouble, log, machines } = cluster;
  for (const { key } of (await env.BACKUPS.list()).objects) await env.BACKUPS.delete(key);
  const cloud = standInEc2();
  await cloud.connect(cluster);
  const orders = [];

  const handlers = {
    async "back-up"(machine, { backup, recipient }) {
      const encrypter = new Encrypter();
      encrypter.addRecipient(recipient);
      const text = toHex(await encrypter.encrypt(`etcd at ${Date.now()}`));
      const begun = await machine.post(`/v1/backups/${backup}/upload`);
      if (begun.status !== 200) return { ok: false, error: begun.body.detail };
      const { etag } = await ok(sendPart(machine, backup, text));
      const proof = {
        bytes: text.length + (world.missingBytes ?? 0),
        sha256: await checksumOf(text),
        revision: REVISION,
      };
      const reply = await machine.post(`/v1/backups/${backup}/complete`, {
        ...proof,
        etags: [etag],
        recipient,
        etcdVersion: "3.6.5",
      });
      return { ok: reply.status === 200, error: reply.body.detail };
    },
    async "prepare-restore"(machine, { restore, backup, sha256, identity, highestRevision }) {
      if (backup) {
        const { text } = await call("GET", `/v1/restores/${restore}/backup`, { bearer: machine.credential });
        if ((await checksumOf(text)) !== sha256) return { ok: false, error: "wrong checksum.", isBackupDamaged: true };
        await decrypt(text, identity);
      }
      return { ok: true, restoredRevision: Math.max(REVISION, Number(highestRevision)) + 1e9 };
    },
    async "start-restored"(machine, { restore }) {
      const nodes = [...world.objects.values()].map(({ name, uid }) => ({ name, uid }));
      const { stale } = await ok(machine.post(`/v1/restores/${restore}/nodes`, { nodes }));
      for (const name of stale) world.objects.delete(name);
      world.members = [];
      machine.says.apiserverReady = true;
      return { ok: true, restoredMemberId: cluster.addMember(machine).id };
    },
    "settle-restored": () => ({ ok: true }),
    defragment(machine) {
      const { status } = world.members.find((member) => member.machine === machine);
      status.dbSize = status.dbSizeInUse;
      return { ok: true };
    },
  };

  async function serve(machine, task) {
    const line = `${task.verb} ${machine.name}`;
    orders.push({ node: machine.name, ...task });
    if (trouble.get(line) === "hang") return;
    const result = trouble.has(line)
      ? { ok: false, error: `${line} is in trouble` }
      : await handlers[task.verb](machine, task.args);
    if (result.ok) log.push(line);
    await ok(machine.post(`/v1/tasks/${task.id}`, result));
  }

  async function add(name) {
    const machine = await cluster.add(name, undefined, {
      providerID: cloud.providerID(`i-${crypto.randomUUID().slice(0, 8)}`),
    });
    const { beat, ask } = machine;
    machine.nodeVerbs = [...machine.nodeVerbs, ...RECOVERY_VERBS];
    machine.ask = (body) => ask({ epoch: machine.says.nodeInfo?.epoch, ...body });
    machine.beat = async (body) => {
      const reply = await beat(body);
      if (!machine.ignoresEpoch) machine.says.nodeInfo = { ...machine.says.nodeInfo, epoch: reply.body.epoch };
      const own = reply.body.tasks.find(({ verb }) => RECOVERY_VERBS.includes(verb));
      if (own) await serve(machine, own);
      // Its answer may have withdrawn them. What is still wanted comes again.
      return own && trouble.get(`${own.verb} ${name}`) !== "hang"
        ? { ...reply, body: { tasks: [] } }
        : { ...reply, body: { tasks: reply.body.tasks.filter((task) => task !== own) } };
    };
    return machine;
  }

  const backedUp = {
    ...cluster,
    cloud,
    orders,
    add,
    async join(name) {
      const machine = await add(name);
      await cluster.untilTold(machine);
      await cluster.finish(machine);
      return machine;
    },
    policy: (body) => admin("PUT", `${path}/backup-policy`, body),
    backups: async (status) =>
      (await ok(admin("GET", `${path}/backups`))).items.filter((backup) => backup.status === (status ?? backup.status)),
    restore: (body = {}) => admin("POST", `${path}/restores`, body),
    planRestore: (body = {}) => ok(admin("POST", `${path}/restores?dryRun=true`, body)),
    restores: async () => (await ok(admin("GET", `${path}/restores`))).items,
    linesOf: (verb) => log.filter((line) => line.startsWith(verb)),

    async backUp() {
      const { id } = await ok(admin("POST", `${path}/backups`));
      await cluster.run(20);
      return ok(admin("GET", `${path}/backups/${id}`));
    },
    /** With the reconcilers, as the crons would run them. */
    async pass(seconds) {
      for (let left = seconds; left > 0; left -= 40) {
        await cluster.run(Math.min(left, 40));
        await cluster.reconcile();
      }
    },
    async leap(seconds) {
      advance(seconds);
      await cluster.run(30);
    },
    /** The machines go silent, and their cloud says this of them. The others' apiservers lose quorum with them. */
    lose(state, ...lost) {
      for (const name of lost) {
        machines[name].dead = true;
        cloud.instances.set(machines[name].application.providerID.split("/").at(-1), state);
      }
      const alive = world.members.filter(({ machine }) => !machine.dead);
      if (alive.length * 2 > world.members.length) return;
      for (const member of alive) {
        member.health = "unhealthy";
        member.machine.says.apiserverReady = false;
      }
    },
  };
  for (const name of names) await backedUp.join(name);
  await cluster.run(70);
  return backedUp;
}
