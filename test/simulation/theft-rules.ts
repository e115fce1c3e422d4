import { edit, type Rule } from "./rule.ts";

const bound = { gate: "cloud account" } as const;
const approved = { gate: "approval" } as const;

export const theftRules: Rule[] = [
  {
    name: "A bound token needs the cloud's word",
    edits: [edit("registration/verification", "token.provider !== null", "false")],
    setup: bound,
    faults: ["a thief makes a machine up"],
  },
  {
    name: "A bound token lets in no stopped machine",
    edits: [edit("clouds/rules/verification", 'machine.state !== "running"', "false")],
    setup: bound,
    faults: ["a thief claims a stopped machine"],
  },
  {
    name: "A machine's addresses must be those in its cloud",
    edits: [edit("clouds/rules/verification", "!isAmong(address, machine.addresses)", "false")],
    setup: bound,
    faults: ["a thief claims a machine at another address"],
  },
  {
    name: "A bound token lets in no machine that has a node",
    edits: [edit("registration/register", "token.provider !== null", "false")],
    setup: { ...bound, bootstrap: "none" },
    faults: ["a thief claims a silent node's machine"],
  },
  {
    name: "A machine waits for its approval",
    edits: [edit("registration/approval", "!token.requireApproval", "true")],
    setup: approved,
    faults: ["a thief makes a machine up"],
  },
  {
    name: "An approval fits one machine",
    edits: [edit("registration/approval", "[token.id, name, nonceHash, providerId, addresses]", "[name]")],
    setup: approved,
    faults: ["a thief races a machine for its name"],
  },
  {
    name: "A token's revocation ends those that it made",
    edits: [edit("access/store", "child.parent_id = family.id", "false")],
    setup: bound,
    faults: ["a thief makes tokens from an admin's"],
  },
  {
    name: "A token that is being revoked makes no other",
    edits: [edit("access/admin-tokens", "[requireUnrevoked(db, parentId)]", "[]")],
    setup: bound,
    faults: ["a thief makes tokens from an admin's"],
  },
  {
    name: "A change and its audit entry are one batch",
    edits: [
      edit(
        "db/db",
        ", ...auditStatements(db, statements)]);",
        "]); for (const late of auditStatements(db, statements)) await late;",
      ),
    ],
    setup: bound,
    faults: ["a thief makes tokens from an admin's"],
  },
];
