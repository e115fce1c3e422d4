import type { OpenAPIHono } from "@hono/zod-openapi";
import { heartbeatShape } from "../api/heartbeat.ts";
import { newMembership } from "../kubeadm/rules/membership.ts";
import { initialState } from "../kubeadm/rules/state.ts";
import { readMembership, readState, writeMembership, writeState } from "../kubeadm/rules/stored.ts";
import { parseJson } from "../lib/documents/json.ts";
import type { AppEnv } from "./router.ts";

const HEARTBEAT = JSON.stringify({
  ...{ ready: true, apiserverReady: true, apiserverPort: 6443, member: true, leaseFresh: true },
  ...{ addresses: ["192.0.2.1", "2001:db8::1"], kubeletVersion: "v1.34.3", agentVersion: "0.1.0", verbs: ["reset"] },
  nodeInfo: { osImage: "Debian", certificates: [{ name: "ca", kind: "ca", issuedAt: 1, expiresAt: 2 }] },
});

/**
 * The router and each schema build themselves on first use, which would take half of a cold call's CPU. Start-up has an
 * allowance of its own, so they are used once here.
 */
export function warmUp(app: OpenAPIHono<AppEnv>): void {
  app.router.match("POST", "/v1/heartbeat");
  heartbeatShape.parse(parseJson(HEARTBEAT));
  const member = { id: "1", name: "a", peerUrl: "", isLearner: false, health: "healthy", status: null } as const;
  const report = { at: 0, members: [member], complete: true, leaders: [] };
  readState(writeState({ state: { ...initialState(), report }, reportTask: null, stewardSlot: null }));
  readMembership(writeMembership(newMembership("joined")));
}
