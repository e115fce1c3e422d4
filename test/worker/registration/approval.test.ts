import { beforeEach, describe, expect, it, vi } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { admin, advance, call, dumpDatabase, expectProblem, ok, query } from "../support/api.ts";
import { standInCloud } from "../support/clouds.ts";
import { createCluster } from "../support/cluster.ts";

let cluster, token;
beforeEach(async () => {
  cluster = await createCluster({ podCIDRs: ["10.244.0.0/16"] });
  token = await cluster.token("control-plane", { requireApproval: true });
});

function applicant(name, fields) {
  const application = cluster.application(name, fields);
  const headers = { "cf-connecting-ip": "198.51.100.7" };
  return (change) =>
    call("POST", "/v1/register", { bearer: token.token, body: { ...application, ...change }, headers });
}

const waiting = async () => (await ok(admin("GET", `${cluster.path}/join-requests`))).items;
const approve = (name, id) => admin("POST", `${cluster.path}/nodes/${name}/approve${id ? `?id=${id}` : ""}`);
const expectWait = (pending) => expectProblem(pending, 403, "approval_required", /rollcall approve node/);

describe("a token that needs approval", () => {
  it("gives a machine no secret, name or block until an admin approves it", async () => {
    const ask = applicant("cp1");
    expect((await expectWait(ask())).headers.get("retry-after")).toBe("10");
    await expectWait(ask());
    expect(await dumpDatabase()).toMatchObject({ nodes: [], pod_blocks: [] });
    expect(await cluster.events("ApprovalRequested")).toHaveLength(1);
    expect(await query("select name, role, called_from, approved_at from join_request_status")).toEqual([
      { name: "cp1", role: "control-plane", called_from: "198.51.100.7", approved_at: null },
    ]);

    for (const _ of ["once", "again"]) await ok(approve("cp1"));

    expect([(await ask()).status, (await ask()).status]).toEqual([201, 200]);
    expect(await cluster.events("NodeApproved")).toMatchObject([{ actor: "ADMIN_TOKEN" }]);
    expect(await waiting()).toEqual([]);
  });

  it("shows the admin where it called from and what its cloud says", async () => {
    const cloud = standInCloud("hetzner");
    await ok(admin("PUT", `${cluster.path}/providers/cloud`, cloud.account()));
    cloud.addresses.set(1, "10.9.0.1");
    await applicant("true", { providerID: cloud.add(1), addresses: ["10.9.0.1"] })();
    await applicant("false", { providerID: cloud.providerIDOf(2) })();
    await applicant("bare")();

    expect(Object.fromEntries((await waiting()).map((request) => [request.name, request]))).toMatchObject({
      true: { from: "198.51.100.7", cloud: { provider: "cloud", state: "running", doubt: null } },
      false: { cloud: { state: null, doubt: expect.stringContaining("no machine") } },
      bare: { cloud: null },
    });
  });

  it("has the admin choose between machines that ask for one name, and lets only that one in", async () => {
    const [own, thief] = [applicant("cp1"), applicant("cp1")];
    const [, id] = /--id (\w+)/.exec((await own()).body.detail);
    await thief();

    await expectProblem(approve("cp1"), 409, "ambiguous_request");
    await expectProblem(approve("cp2", id), 404, "join_request_not_found");
    await ok(approve("cp1", id));

    await expectWait(thief());
    await ok(own());
  });

  it.each([{ name: "cp2" }, { addresses: ["10.9.9.9"] }, { providerID: "hcloud://2" }])(
    "is approved for what the machine said, and not for %j",
    async (change) => {
      const ask = applicant("cp1");
      await ask();
      await ok(approve("cp1"));
      await expectWait(ask(change));
      expect(await waiting()).toMatchObject([{ approvedAt: null }]);
    },
  );

  it("forgets a machine that has stopped asking, and those of a revoked token", async () => {
    const [patient, gone] = [applicant("cp1"), applicant("cp2")];
    await gone();
    for (const _ of [1, 2, 3, 4]) {
      await patient();
      advance(300);
    }
    expect(await waiting()).toMatchObject([{ name: "cp1" }]);
    await ok(admin("DELETE", `${cluster.path}/tokens/${token.id}`));
    await expectProblem(approve("cp1"), 404, "join_request_not_found");
  });

  it("has only so many machines waiting", async () => {
    vi.spyOn(limits, "joinRequestsPerToken", "get").mockReturnValue(2);
    for (const name of ["a", "b"]) await expectWait(applicant(name)());
    await expectProblem(applicant("c")(), 429, "rate_limited", /2 machines wait/);
  });
});
