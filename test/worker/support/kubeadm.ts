import { parseAllDocuments } from "yaml";
import { taskKinds } from "../../../src/lifecycle/reconcile.ts";
import { advance, call, ok } from "./api.ts";
import { createCluster } from "./cluster.ts";

export const CA_HASH = `sha256:${"c".repeat(64)}`;
export const stewardVerbs = taskKinds.filter(({ lane }) => lane === "steward").map(({ verb }) => verb);
export const LEADERS = ["kube-controller-manager", "kube-scheduler"];
const PAGE = 500;
const TOOLS = { kubeadmVersion: "v1.34.3", kubeletVersion: "v1.34.3", takesFiles: true };

export const documentsOf = ({ config }) =>
  Object.fromEntries(parseAllDocuments(config).map((document) => [document.get("kind"), document.toJS()]));

/**
 * A kubeadm cluster with pretend agents, over a model of Kubernetes and etcd that does as it is told and checks nothing.
 * So whatever goes wrong in the model was Rollcall's decision. The end-to-end tests run the real parts.
 */
export async function pretendCluster(settings = {}) {
  const cluster = await createCluster({ bootstrap: "kubeadm", podCIDRs: ["10.244.0.0/16"], ...settings });
  const world = { members: [], objects: new Map(), apiserverVersions: ["v1.34.3"], failing: new Set(), done: [] };
  world.leaders = () => LEADERS.map((name) => ({ name, holder: "cp1_a", renewTime: new Date().toISOString() }));
  const machines = [];

  async function report(steward, task) {
    const nodes = [...world.objects.values()].map(({ machine, ...object }) => object);
    nodes.sort((a, b) => (a.name < b.name ? -1 : 1));
    const stewardRenewTime = world.objects.get(steward.name)?.renewTime;
    for (let start = 0; start === 0 || start < nodes.length; start += PAGE) {
      const through = start + PAGE < nodes.length ? nodes[start + PAGE - 1].name : null;
      const page = { after: nodes[start - 1]?.name ?? "", through, nodes: nodes.slice(start, start + PAGE) };
      await ok(steward.post(`/v1/tasks/${task.id}/nodes`, { ...page, clusterTime: Date.now(), stewardRenewTime }));
    }
    const healthOf = ({ machine, name }) => (name === "" ? "unhealthy" : machine?.dead ? "unreachable" : "healthy");
    const members = world.members.map((member) => ({
      ...member,
      machine: undefined,
      health: member.health ?? healthOf(member),
    }));
    return { members, apiserverVersions: world.apiserverVersions, leaders: world.leaders?.(), ...world.alsoReports };
  }

  function syncNode(name, labels, _taints, podCidrs) {
    const object = world.objects.get(name);
    for (const word of labels.split(",").filter(Boolean)) {
      if (word.includes("=")) object.labels[word.split("=")[0]] = word.split("=")[1];
      else delete object.labels[word.slice(0, -1)];
    }
    if (podCidrs) object.podCidrs = podCidrs.split(",");
  }

  async function carryOut(steward, task) {
    const { verb, args } = task;
    if (world.failing.has(verb) || steward.broken) return { ok: false, error: `${verb} went wrong` };
    if (verb === "report") return { ok: true, ...(await report(steward, task)) };
    const fetched =
      verb === "apply-addon" && (await call("GET", `/v1/manifests/${args.digest}`, { bearer: steward.credential }));
    world.done.push({ verb, ...args, ...(fetched && { text: fetched.text }) });
    if (verb === "prune-objects") return { ok: true, pruned: args.objects.match(/\S+(?=\/)/g) ?? [] };
    const entries = (args.nodes ?? "").split(" ").map((word) => word.split(";"));
    if (verb === "remove-member") world.members = world.members.filter(({ id }) => id !== args.id);
    if (verb === "delete-nodes")
      for (const [name] of entries) if (!world.objects.get(name).finalizers) world.objects.delete(name);
    if (verb === "sync-nodes") for (const entry of entries) syncNode(...entry);
    return { ok: true };
  }

  async function beat(machine) {
    const reply = await machine.beat({
      verbs: [...stewardVerbs, "reset"].filter((verb) => !world.lacking?.includes(verb)),
    });
    const stewardTask = ({ tasks = [] }) => tasks.find(({ verb }) => verb !== "reset");
    let task = stewardTask(reply.body);
    while (task) task = stewardTask(await ok(machine.post(`/v1/tasks/${task.id}`, await carryOut(machine, task))));
  }

  const pretend = {
    ...cluster,
    world,
    did: (verb) => world.done.filter((task) => task.verb === verb),
    memberNames: () => world.members.map(({ name }) => name),

    async boot(name, fields = {}) {
      const role = name.startsWith("cp") ? "control-plane" : "worker";
      const machine = await cluster.boot(name, { role, ...fields });
      machine.ask = (body) => ok(machine.post("/v1/join", { ...TOOLS, ...body }));
      machines.push(machine);
      return machine;
    },

    /** Time passes. Living machines renew their Leases, and heartbeat unless they are cut off. */
    async run(seconds = 5) {
      for (let left = seconds; left > 0; left -= 10) {
        advance(Math.min(left, 10));
        for (const object of world.objects.values()) {
          if (!object.machine.dead && !object.machine.isStalled)
            object.renewTime = new Date(Date.now() + (object.machine.skew ?? 0)).toISOString();
        }
        for (const machine of machines) if (!machine.dead && !machine.cutOff) await beat(machine);
      }
    },

    /** Asks until it is told to run kubeadm. */
    async untilTold(machine) {
      let reply;
      for (let tries = 0; tries < 20; tries++) {
        reply = await machine.ask();
        if (reply.action !== "wait") return reply;
        await pretend.run();
      }
      throw new Error(`${machine.name} still waits: ${reply.reason}`);
    },

    addMember(machine, fields = {}) {
      const id = String(
        2n ** 63n + BigInt(world.done.length * 1000 + machines.indexOf(machine) * 10 + world.members.length),
      );
      const member = {
        id,
        name: machine.name,
        peerUrl: `https://${machine.address}:2380`,
        isLearner: false,
        machine,
        ...fields,
      };
      world.members.push(member);
      return member;
    },

    async finish(machine, member = machine.role === "control-plane" ? pretend.addMember(machine) : undefined) {
      const object = {
        name: machine.name,
        uid: crypto.randomUUID(),
        ready: true,
        labels: {},
        podCidrs: [],
        leaseSeconds: 40,
      };
      world.objects.set(machine.name, { ...object, renewTime: new Date().toISOString(), machine });
      await machine.ask({ outcome: "done", caHash: CA_HASH, memberId: member?.id });
      await pretend.run();
    },

    async join(name, fields) {
      const machine = await pretend.boot(name, fields);
      await pretend.untilTold(machine);
      await pretend.finish(machine);
      return machine;
    },

    async joinAll(...names) {
      const joined = [];
      for (const name of names) joined.push(await pretend.join(name));
      return joined;
    },
  };
  return pretend;
}
