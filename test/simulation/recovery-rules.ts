import { AMBUSHED_JOIN } from "./recovery-faults.ts";
import { edit, type Rule } from "./rule.ts";

// The rules of backups, restores and etcd's upkeep.

const automatic = { recovery: "automatic", controlPlanes: 3, cloud: "aws" } as const;
const byCommand = { recovery: "by command", controlPlanes: 3 } as const;
const STOP = "some control-plane machines die, and the others stop";
const BACK = "an admin goes back in time";

export const recoveryRules: Rule[] = [
  {
    name: "A restore waits for the old control plane to stop",
    edits: [edit("backups/rules/progress", "running.length > 0", "running.includes(host.name)")],
    setup: byCommand,
    faults: [BACK],
  },
  {
    name: "A node that was away is told of the epoch",
    edits: [
      edit("backups/rules/cutover", "(node === host || mayHaveServed(node))", "node === host"),
      edit(
        "backups/host",
        "epoch: snapshot.cluster.epoch",
        "epoch: node.isFenced ? snapshot.cluster.epoch : undefined",
      ),
    ],
    setup: byCommand,
    faults: [BACK],
  },
  {
    name: "A node of an old epoch is not taken back",
    edits: [edit("kubeadm/rules/admission", "isOfOldEpoch(controlPlane, node, success.epoch)", "false")],
    setup: byCommand,
    faults: [BACK],
  },
  {
    name: "Only machines that are gone start a restore",
    edits: [
      edit(
        "kubeadm/rules/voters",
        'node?.removalCause === "Terminated"',
        '(node?.lastSeen ?? Infinity) < Date.now() - 120_000 || node?.removalCause === "Terminated"',
      ),
    ],
    setup: automatic,
    faults: [STOP],
  },
  {
    name: "A restore starts unasked only with no quorum left",
    edits: [
      edit("kubeadm/rules/voters", " && others.length <= gone.length", ""),
      edit("backups/rules/automatic", "absent.length > 0", "false"),
    ],
    setup: automatic,
    faults: [STOP],
  },
  {
    name: "A restore starts unasked only where that is turned on",
    edits: [edit("backups/rules/automatic", "!facts.cluster.recovery.automatic", "false")],
    setup: { ...byCommand, cloud: "aws" },
    faults: ["most control-plane machines die"],
  },
  {
    name: "A node votes from the end of its join",
    edits: [edit("kubeadm/rules/admission", "memberId !== null && node.membership", "false")],
    setup: automatic,
    faults: [AMBUSHED_JOIN],
  },
  {
    name: "A stopped survivor is waited for",
    edits: [edit("backups/rules/automatic", "absent.length > 0", "false")],
    setup: automatic,
    faults: [STOP],
  },
  {
    name: "An old backup is not restored unasked",
    edits: [edit("backups/rules/automatic", "now - newest.takenAt >", "0 >")],
    setup: automatic,
    faults: ["every control-plane machine dies"],
  },
  {
    name: "A lost control plane comes back unasked",
    edits: [edit("backups/rules/automatic", 'typeof plan !== "object" ||', "true ||")],
    setup: automatic,
    faults: ["most control-plane machines die"],
  },
  {
    name: "The newest good backup is kept",
    edits: [edit("backups/rules/retention", "b.takenAt - a.takenAt", "a.takenAt - b.takenAt")],
    setup: automatic,
  },
  {
    name: "A restore's revision passes every earlier one",
    edits: [edit("backups/tasks/prepare-restore", "String(facts.state.highestRevision)", '"0"')],
    setup: automatic,
    faults: ["a restore's machine goes down", "every control-plane machine dies"],
  },
  {
    name: "A restore deletes a predecessor's Node object",
    edits: [
      edit(
        "backups/rules/stale-nodes",
        "if (!holder) return false;",
        "if (holder?.id === hostId || !holder) return false;",
      ),
    ],
    setup: automatic,
    faults: ["every control-plane machine dies"],
  },
  {
    name: "A restore keeps a live worker's Node object",
    edits: [edit("backups/rules/stale-nodes", 'holder.role === "control-plane" && ', "")],
    setup: { ...byCommand, workers: 1 },
    faults: [BACK],
  },
  {
    name: "Defragmenting holds the lock",
    edits: [edit("maintenance/tasks/defragment", "return node && {", "return undefined && {")],
    setup: automatic,
    faults: ["etcd fills up"],
  },
];
