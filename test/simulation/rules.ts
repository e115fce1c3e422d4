import type { Edit } from "./engine/product.ts";
import { leaseRules } from "./lease-rules.ts";
import { lifecycleRules } from "./lifecycle-rules.ts";
import { poolRules } from "./machine-pool-rules.ts";
import { recoveryRules } from "./recovery-rules.ts";
import { edit, type Rule } from "./rule.ts";
import { theftRules } from "./theft-rules.ts";
import { upkeepRules } from "./upkeep-rules.ts";

const removeInsteadOf = (why: string): Edit =>
  edit("nodes/rules/removal", `return { keep: "${why}" }`, 'return { remove: "Absent" }');

const kubeadm = { bootstrap: "kubeadm" } as const;
const leftAlone = { bootstrap: "none" } as const;

export const rules: Rule[] = [
  {
    name: "A heartbeating node is never removed",
    edits: [edit("nodes/rules/removal", "silent ? judgeSilent : judgeHeartbeating", "judgeSilent")],
    setup: { cloud: "aws" },
    faults: ["a providerID names a dead machine"],
  },
  {
    name: "A running machine is kept",
    edits: [removeInsteadOf("MachineRunning")],
    faults: ["a machine loses Rollcall for long"],
  },
  { name: "A stopped machine is kept", edits: [removeInsteadOf("MachineStopped")], faults: ["a machine stops"] },
  { name: "A cloud's failure is no answer", edits: [removeInsteadOf("CloudUnknown")], faults: ["the cloud fails"] },
  {
    name: "A node with no providerID is kept",
    edits: [removeInsteadOf("NoProviderID")],
    setup: { cloud: "bare metal" },
    faults: ["a machine stops"],
  },
  {
    name: "Absence counts only where the machine was seen",
    edits: [edit("clouds/rules/lookups", " && isSameScope(node.cloud.scope, scope)", "")],
    faults: ["credentials of another account"],
  },
  {
    name: "Only a lookup by id shows absence",
    edits: [edit("providers/listed-cloud", "await listing.get(id)", '"absent"')],
    setup: { cloud: "hetzner" },
    faults: ["the cloud's list leaves machines out"],
  },
  {
    name: "Two lookups lie goneAfterSeconds apart",
    edits: [edit("nodes/rules/cloud-record", " && askedAt - record.absentSince >= policy.goneAfterSeconds * 1000", "")],
    faults: ["a cloud lookup denies a machine"],
  },
  {
    name: "Machines that vanish together are held",
    edits: [edit("nodes/rules/cloud-record", "MASS_DISAPPEARANCE = 3", "MASS_DISAPPEARANCE = Infinity")],
    faults: ["the cloud hides every machine"],
  },
  {
    name: "A providerID that its node outlived is no evidence",
    edits: [edit("nodes/rules/cloud-record", "return outlived ?", "return false ?")],
    setup: { cloud: "aws" },
    faults: ["a providerID names a dead machine"],
  },
  {
    name: "A paused cluster loses no node",
    edits: [edit("nodes/rules/removal", 'paused && "remove" in verdict', "false")],
    setup: leftAlone,
    faults: ["an admin pauses the cluster", "a machine dies"],
  },

  {
    name: "Only a silent holder is replaced",
    edits: [
      edit("registration/replacement", "!isSilent(existing, policy, now)", "false"),
      edit("registration/rules/replacement", "!isSilent(facts.existing, facts.policy, now)", "false"),
    ],
    setup: leftAlone,
    faults: ["a disk is cloned"],
  },
  {
    name: "Only the same machine replaces a holder",
    edits: [edit("registration/rules/replacement", "!isSameMachine(facts)", "false")],
    setup: leftAlone,
    faults: ["a disk is cloned"],
  },
  {
    name: "An address proves nothing where a cloud can be asked",
    edits: [edit("registration/rules/replacement", "!covered && ", "")],
    setup: leftAlone,
    faults: ["a stopped machine's name and address are reused"],
  },
  {
    name: "No holder is replaced while the cluster is disrupted",
    edits: [edit("registration/rules/replacement", "facts.disrupted ?", "false ?")],
    setup: leftAlone,
    faults: ["a disk is cloned", "Rollcall is down"],
  },
  {
    name: "With no node heard, a holder gets another grace period",
    edits: [
      edit("registration/rules/replacement", "isSilent({ ...existing, lastSeen: firstAskedAt }, policy, now)", "true"),
    ],
    setup: { ...leftAlone, controlPlanes: 1, workers: 0 },
    faults: ["a disk is cloned", "Rollcall is down"],
  },
  {
    name: "Kubernetes must confirm a holder's death",
    edits: [edit("kubeadm/rules/reimage", "isSince && report.complete && isKubeletGone && isMemberDown", "true")],
    setup: kubeadm,
    faults: ["a disk is cloned"],
  },

  {
    name: "A block is claimed together with its registration",
    edits: [edit("nodes/store/pod-cidrs", "claims.length === 0", "true")],
    setup: { blocks: 4 },
  },
  {
    name: "A block is held until its Node object is gone",
    edits: [edit("nodes/store/pod-cidrs", / and not \$\{hasNodeObject\}/, "")],
    setup: { ...kubeadm, blocks: 4 },
    faults: ["an admin deletes a live node"],
  },

  {
    name: "One node holds the grant to init",
    edits: [edit("kubeadm/rules/admission", "state.initLock && state.initLock.nodeId !== node.id", "false")],
    setup: { ...kubeadm, controlPlanes: 3 },
  },
  {
    name: "A cluster's state changes only by compare-and-swap",
    edits: [edit("kubeadm/store", /\) is \$\{revision\}`/, ") is null or 1`")],
    setup: { ...kubeadm, controlPlanes: 3 },
  },
  {
    name: "Init reopens only if nobody was told to join",
    edits: [
      edit("kubeadm/rules/admission", "\n  state.clusterInfo.soleMember = null;", ""),
      edit("kubeadm/rules/admission", "state.clusterInfo && state.clusterInfo.soleMember !== node.id", "false"),
    ],
    setup: kubeadm,
    faults: ["a machine dies"],
  },
  {
    name: "Init reopens only if the cloud says that the founder is gone",
    edits: [edit("kubeadm/rules/expiry", "!leavesInheritance(founder.removalCause)", "founder.removedAt === null")],
    setup: { ...kubeadm, controlPlanes: 1, workers: 0 },
    faults: ["an admin deletes a live node", "machines boot together"],
  },
  {
    name: "A node that is in a cluster rules out init",
    edits: [edit("kubeadm/store", "nodes.isDeclaredMember", "0")],
    setup: { ...kubeadm, controlPlanes: 1 },
    faults: ["the database is restored", "machines boot together"],
  },
  {
    name: "A silent holder's grant passes on",
    edits: [edit("kubeadm/rules/expiry", /INIT_LOCK_SILENCE_MS = .*/, "INIT_LOCK_SILENCE_MS = Infinity;")],
    setup: kubeadm,
    faults: ["a machine goes down while kubeadm runs"],
  },

  {
    name: "Control-plane nodes join one at a time",
    edits: [edit("kubeadm/rules/preflight", "if (!lock || (", 'if (!lock || lock.operation === "join" || (')],
    setup: { ...kubeadm, controlPlanes: 3 },
  },
  {
    name: "The voters that remain keep quorum",
    edits: [edit("kubeadm/rules/etcd", "!after.holds", "false")],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["an admin retires a node", "a machine loses its peers"],
  },
  {
    name: "A removed node's member stays while it answers",
    edits: [edit("kubeadm/rules/member-removal", ' && member.health === "unreachable"', "")],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["an admin deletes a live node"],
  },
  {
    name: "An unreachable member stays while its node does",
    edits: [edit("kubeadm/rules/member-removal", "owner.removedAt !== null && member.health", "member.health")],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["a machine loses its peers"],
  },
  {
    name: "A member that matches no node stays",
    edits: [
      edit("kubeadm/rules/member-removal", "if (!owner) return undefined;", 'if (!owner) return "NodeRemoved";'),
      edit(
        "kubeadm/rules/member-removal",
        "ownerOf(member, controlPlane.nodes)]",
        "ownerOf(member, controlPlane.nodes) ?? controlPlane.nodes[0]]",
      ),
    ],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["the database is restored"],
  },
  {
    name: "A silent node is not bound to the member at its address",
    edits: [edit("kubeadm/rules/report", " && isHeartbeating(node, policy, now)", "")],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["a machine is swapped for another", "the database is restored", "the newest machine stops"],
  },
  {
    name: "A silent node is not bound to a new object under its name",
    edits: [edit("kubeadm/rules/node-objects", "silent && object.uid !==", "false && object.uid !==")],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["a machine is swapped for another", "the database is restored", "the newest machine stops"],
  },
  {
    name: "A Node object stays until its Lease is stale",
    edits: [edit("kubeadm/rules/node-objects", "membership.lease?.stale === true", "true")],
    setup: kubeadm,
    faults: ["an admin deletes a live node"],
  },
  {
    name: "A newcomer waits for its predecessor's Node object to go",
    edits: [edit("kubeadm/rules/admission", "predecessor && !predecessor.membership?.nodeObjectGone", "false")],
    setup: kubeadm,
    faults: ["a machine is re-imaged"],
  },

  {
    name: "The list never empties",
    edits: [edit("nodes/rules/publication", "healthy.length === 0", "false")],
    setup: { controlPlanes: 1 },
    faults: ["a machine stops"],
  },
  {
    name: "The list's version rises with each change",
    edits: [edit("nodes/rules/publication", "published.version + 1, ", "")],
    setup: { ...leftAlone, controlPlanes: 3 },
  },
  {
    name: "A restored database reuses no version",
    edits: [edit("nodes/rules/publication", ", Math.floor(now / 1000)", "")],
    setup: leftAlone,
    faults: ["the database is restored"],
  },
  {
    name: "A slow publisher cannot overwrite a newer list",
    edits: [edit("nodes/store/apiserver-lists", /select revision = \$\{before\.revision\}/, "select 1")],
    setup: { ...leftAlone, controlPlanes: 3 },
  },
  {
    name: "Nothing is published before init commits",
    edits: [edit("nodes/store/nodes", /hasJoined = sql`.*`/, "hasJoined = sql`1`")],
    setup: { ...kubeadm, isInitSlow: true },
  },
  {
    name: "An outage takes nothing off the list",
    edits: [edit("nodes/rules/publication", "excused.has(id)", "false")],
    setup: { ...leftAlone, controlPlanes: 3 },
    faults: ["Rollcall is down"],
  },
  {
    name: "Silence counts only once another node shows that Rollcall was hearing",
    edits: [edit("nodes/rules/disruption", "!isSilenceItsOwn(node, witnesses, policy, now)", "false")],
    setup: { ...leftAlone, controlPlanes: 3 },
    faults: ["Rollcall is down for a moment"],
  },
  {
    name: "A stale list names every apiserver that has been on it",
    edits: [edit("nodes/rules/publication", "...published.everListed, ", "")],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["a machine dies"],
  },

  {
    name: "Only a batch's own guards make a lost race",
    edits: [
      edit("db/db", 'failure.includes("CHECK constraint failed: precondition_met")', 'failure.includes("constraint")'),
    ],
    faults: ["a batch breaks a constraint"],
  },
  {
    name: "A condition goes when its subject does",
    edits: [edit("cron/housekeeping", "deleteLapsedConditions(db, name, now),", "")],
    setup: leftAlone,
    faults: ["a machine is re-imaged"],
  },
  {
    name: "A node's note goes when its wait ends",
    edits: [edit("kubeadm/rules/state", "if (node.isWaiting) noteOutcome(node, null);", "")],
    setup: { ...kubeadm, workers: 1 },
  },
  {
    name: "A retirement that waits says for what",
    edits: [edit("kubeadm/retirement", "reason === undefined) noteOutcome", "true) noteOutcome")],
    setup: { ...kubeadm, controlPlanes: 3 },
    faults: ["an admin retires a node"],
  },

  ...lifecycleRules,
  ...upkeepRules,
  ...recoveryRules,
  ...poolRules,
  ...theftRules,
  ...leaseRules,
];
