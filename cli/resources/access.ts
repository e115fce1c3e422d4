import type { AdminToken, AuditEntry, JoinRequest } from "../api/replies.ts";
import { age, type Column, status, trouble } from "../output/layout.ts";

const wide = true;

export const adminTokenColumns: Column<AdminToken>[] = [
  { title: "ID", cell: (token) => token.id },
  { title: "NAME", cell: (token) => token.name },
  { title: "ACCESS", cell: (token) => token.access },
  { title: "CLUSTERS", cell: (token) => token.clusters ?? "(all)" },
  { title: "STATE", cell: (token) => status(token.state) },
  { title: "EXPIRES", cell: (token) => token.expiresAt ?? "never" },
  { title: "LAST-USED", cell: (token) => age(token.lastUsedAt) },
  { title: "FROM", cell: (token) => token.lastUsedFrom, wide },
  { title: "CREATED-BY", cell: (token) => token.createdBy, wide },
];

export const auditColumns: Column<AuditEntry>[] = [
  { title: "TIME", cell: (entry) => entry.at.replace(/\.\d+Z$/, "Z") },
  { title: "ACTOR", cell: (entry) => entry.actor },
  { title: "TOKEN", cell: (entry) => entry.tokenId, wide },
  { title: "FROM", cell: (entry) => entry.from },
  { title: "REQUEST", cell: (entry) => entry.request },
  { title: "MESSAGE", cell: (entry) => entry.message },
];

function cloudWord({ cloud }: JoinRequest): ReturnType<typeof trouble> {
  if (!cloud) return "No account covers it";
  return trouble(cloud.doubt) ?? `${cloud.provider} showed it running there, ${age(cloud.listedAt)} ago`;
}

export const joinRequestColumns: Column<JoinRequest>[] = [
  { title: "NAME", cell: (request) => request.name },
  { title: "ROLE", cell: (request) => request.role },
  { title: "STATUS", cell: (request) => (request.approvedAt ? "Approved" : "Waiting") },
  { title: "AGE", cell: (request) => age(request.askedAt) },
  { title: "CALLED-FROM", cell: (request) => request.from },
  { title: "ADDRESSES", cell: (request) => request.addresses },
  { title: "PROVIDER-ID", cell: (request) => request.providerID },
  { title: "ID", cell: (request) => request.id },
  { title: "TOKEN", cell: (request) => request.tokenId, wide },
  { title: "CLOUD-ADDRESSES", cell: (request) => request.cloud?.addresses, wide },
  { title: "CLOUD", cell: cloudWord },
];
