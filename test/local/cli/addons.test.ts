import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { FLANNEL } from "../../support/cni-manifests.ts";
import { cliCluster, rollcall } from "../support/cli.ts";

async function serve(text) {
  const server = createServer((_, response) => response.end(text)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return [`http://127.0.0.1:${server.address().port}/file.yaml`, createHash("sha256").update(text).digest("hex")];
}

describe("create manifest", () => {
  it("takes a URL, and says what the manifest waits for", async () => {
    const { ok } = await cliCluster({ bootstrap: "kubeadm" });
    const [url, sha256] = await serve("kind: A");

    expect(await ok(`create manifest a --from-url ${url} --sha256 ${sha256}`)).toBe(
      "manifest/a created. It waits for init.\n",
    );
    expect(await ok("get manifests -o wide")).toMatch(/pending .*file.yaml +It waits for init/);
  });

  it.each([
    ["", /either -f or --from-url/],
    [" --from-url https://a.test/a", /go together/],
    [" -f https://a.test/a", /Give a URL with --from-url/],
  ])("refuses '%s'", async (flags, message) => {
    expect(await rollcall(`create manifest a${flags}`)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  });
});

describe("create cluster", () => {
  const create = (name, flags = "") =>
    rollcall(`create cluster ${name} --bootstrap kubeadm --pod-cidr 10.32.0.0/16${flags}`);

  it("says that a kubeadm cluster has no pod network", async () => {
    const name = `c-${randomUUID()}`;
    expect(await create(name)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`set cluster ${name} --cni flannel`),
    });
  });

  it("gives it one with --cni, and takes back what `get` prints of that", async () => {
    const name = `c-${randomUUID()}`;
    const [url, sha256] = await serve(FLANNEL);

    expect(await create(name, ` --cni flannel --cni-url ${url} --cni-sha256 ${sha256}`)).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining("--cni"),
    });
    expect((await rollcall(`describe cluster ${name}`)).stdout).toMatch(/CNI: +flannel/);
    const { stdout: stdin } = await rollcall(`get cluster ${name} -o yaml`);
    expect(await rollcall(`apply cluster ${name} -f -`, { stdin })).toMatchObject({ code: 0 });
    await rollcall(`set cluster ${name} --cni none`);
    expect((await rollcall(`get manifests -c ${name} -o name`)).stdout).toBe("");
  });
});
