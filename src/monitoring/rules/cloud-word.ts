import { type CloudRecord, isSameScope, type Scope } from "../../nodes/rules/cloud-record.ts";
import type { KeepReason } from "../../nodes/rules/removal.ts";

/** What a cloud last said of a machine, and when. */
export interface CloudWord {
  state: CloudRecord["state"];
  /** Null in a record from before the time was kept. */
  at: number | null;
  isAnswering: boolean;
}

interface AskedNode {
  cloud: CloudRecord | null;
  cloudAnsweredAt: number | null;
  keptBecause: KeepReason | null;
}

interface Account extends Scope {
  lastFullSurveyAt: number | null;
  failures: number;
}

/** `accounts` are those that cover the node. One that showed it running did so again at each survey since. */
export function cloudWordOf({ cloud, cloudAnsweredAt, keptBecause }: AskedNode, accounts: Account[]): CloudWord | null {
  if (!cloud) return null;
  const witness = accounts.find((account) => isSameScope(cloud.scope, account));
  const isAnswering = witness?.failures === 0 && keptBecause !== "CloudUnknown";
  const surveyedAt = cloud.state === "running" && !cloud.held ? witness?.lastFullSurveyAt : null;
  return { state: cloud.state, at: Math.max(cloudAnsweredAt ?? 0, surveyedAt ?? 0) || null, isAnswering };
}
