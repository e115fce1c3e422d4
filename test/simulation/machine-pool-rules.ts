import { edit, type Rule } from "./rule.ts";

// The rules of machine pools.

const kept = { pools: "kept" } as const;
const broken = { pools: "broken image" } as const;
const NEW_TEMPLATE = "an admin rolls out a new template";

export const poolRules: Rule[] = [
  {
    name: "A pool has at most one machine over its count",
    edits: [edit("machine-pools/rules/count", "export const SURGE = 1", "export const SURGE = 9")],
    setup: kept,
    faults: [NEW_TEMPLATE],
  },
  {
    name: "A pool takes back only names that Rollcall signed",
    edits: [edit("machine-pools/identity", /!== machine\.slice\(-CHECK_DIGITS\)/, '=== ""')],
    setup: kept,
    faults: ["somebody copies a machine, with its tags"],
  },
  {
    name: "A delete is repeated until the machine is gone",
    edits: [
      edit(
        "machine-pools/rules/decide",
        'inPhase(pass, "Deleting")',
        'inPhase(pass, "Deleting").filter((one) => !one.askedAt)',
      ),
    ],
    setup: kept,
    faults: ["the cloud's deletes do nothing"],
  },
  {
    name: "A machine that the database has forgotten is taken back",
    edits: [edit("machine-pools/rules/sightings", "  reclaim(pass, view);", "")],
    setup: kept,
    faults: ["the database is restored"],
  },
  {
    name: "Three failures in a row halt a pool",
    edits: [edit("machine-pools/rules/pass", "state.strikes < limits.failuresToHaltPool", "true")],
    setup: broken,
  },
  {
    name: "No old machine goes before a new one is Ready",
    edits: [
      edit("machine-pools/orders", "{ trial: pool.spec.blueprint }", "{ proven: pool.spec.blueprint }"),
      edit(
        "machine-pools/rules/count",
        'inPhase(pass, "Running").length >',
        "pass.machines.filter(isStaying).length >",
      ),
    ],
    setup: broken,
  },
  {
    name: "A worker is drained before its machine is deleted",
    edits: [edit("machine-pools/rules/departure", "(!node.membership && !node.member)", 'node.role === "worker"')],
    setup: { ...kept, bootstrap: "kubeadm" },
    faults: [NEW_TEMPLATE],
  },
  {
    name: "A control-plane machine leaves etcd before it is deleted",
    edits: [edit("machine-pools/rules/departure", "(!node.membership && !node.member)", 'node.role !== "worker"')],
    setup: { ...kept, bootstrap: "kubeadm" },
    faults: ["an admin replaces a machine"],
  },
];
