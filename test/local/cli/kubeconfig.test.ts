import { scratchFolder } from "../support/process.ts";
import "reflect-metadata";
import { createPrivateKey, webcrypto, X509Certificate } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { Pkcs10CertificateRequest, X509CertificateGenerator } from "@peculiar/x509";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { faultyLink } from "../support/agent.ts";
import { connected, fileWith, reply, rollcall } from "../support/cli.ts";

const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const newKeys = () => webcrypto.subtle.generateKey(signingAlgorithm, false, ["sign", "verify"]);
const [keys, otherKeys] = [await newKeys(), await newKeys()];
const authority = await X509CertificateGenerator.createSelfSigned({ name: "CN=kubernetes", keys, signingAlgorithm });

/** Signs in a cluster's place. The end-to-end tests have a real one do it. */
async function signer({ certificate = {}, answer = {} } = {}) {
  const link = await faultyLink();
  link.answer = async (path) => {
    if (path === "/v1/whoami") return undefined;
    if (path.endsWith("/kubeconfigs")) return reply({ id: "r1", status: "pending" }, 202);
    const request = new Pkcs10CertificateRequest(JSON.parse(link.requests.findLast(({ body }) => body).body).request);
    const signed = await X509CertificateGenerator.create({
      ...{ subject: request.subjectName, issuer: authority.subject, signingAlgorithm },
      ...{ publicKey: request.publicKey, signingKey: keys.privateKey, ...certificate },
    });
    const pems = { certificate: signed.toString("pem"), certificateAuthority: authority.toString("pem") };
    const status = (await request.verify()) ? "signed" : "failed";
    return reply({ status, ...pems, servers: ["https://a.test:6443", "https://b.test:6443"], ...answer });
  };
  const env = { ...connected, ROLLCALL_URL: link.url, XDG_CACHE_HOME: scratchFolder() };
  return { link, env, run: (...flags) => rollcall(["kubeconfig", "-c", "prod", ...flags], { env }) };
}

describe("kubeconfig", () => {
  it("prints a certificate with its key, which it never sent", async () => {
    const { link, run } = await signer();

    const { stdout, stderr } = await run("--user", "#a,O=system:masters", "--ttl", "10m");

    const { clusters, users, contexts, "current-context": current } = parse(stdout);
    const decoded = (field) => Buffer.from(users[0].user[field], "base64").toString();
    const certificate = new X509Certificate(decoded("client-certificate-data"));
    expect(certificate.checkPrivateKey(createPrivateKey(decoded("client-key-data")))).toBe(true);
    expect({ ...certificate.toLegacyObject().subject }).toEqual({
      O: "kubeadm:cluster-admins",
      CN: "#a,O=system:masters",
    });
    expect(contexts).toEqual([{ name: current, context: { cluster: clusters[0].name, user: users[0].name } }]);
    expect(clusters[0].cluster.server).toBe("https://a.test:6443");
    expect(stderr).toContain("https://b.test:6443");
    expect(link.requests.map(({ body }) => body && JSON.parse(body))).toEqual([
      {
        ttlSeconds: 600,
        request: expect.stringMatching(/^-+BEGIN CERTIFICATE REQUEST-+[^-]+-+END CERTIFICATE REQUEST-+\n$/),
      },
      "",
    ]);
  });

  it.each([
    [[], { server: "https://203.0.113.1:6443", "tls-server-name": "kubernetes" }],
    [["--server", "https://api.test:6443"], { server: "https://api.test:6443", "tls-server-name": "kubernetes" }],
    [["--server", "https://a.test:6443"], { server: "https://a.test:6443" }],
    [["--tls-server-name", "api.test"], { server: "https://203.0.113.1:6443", "tls-server-name": "api.test" }],
  ])("prefers a stable address, under a name that every certificate has: %j", async (flags, access) => {
    const { run } = await signer({ answer: { stableServers: ["https://203.0.113.1:6443", "https://api.test:6443"] } });
    const { "certificate-authority-data": _, ...cluster } = parse((await run(...flags)).stdout).clusters[0].cluster;
    expect(cluster).toEqual(access);
  });

  it("replaces a file only when told to, and makes it private", async () => {
    const { run } = await signer();
    const file = fileWith("my other clusters");
    expect((await run("--file", file)).code).toBe(2);
    expect(readFileSync(file, "utf8")).toBe("my other clusters");

    expect(await run("--file", file, "--yes", "--server", "https://c.test")).toMatchObject({ code: 0, stdout: "" });
    expect(parse(readFileSync(file, "utf8")).clusters[0].cluster.server).toBe("https://c.test");
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it.each([
    ["for another key", { certificate: { publicKey: otherKeys.publicKey } }],
    ["not signed by the authority", { certificate: { signingKey: otherKeys.privateKey } }],
    ["Forbidden", { answer: { status: "failed", error: "Forbidden" } }],
    ["No control-plane node signed", { answer: { status: "pending" } }],
    ["--server", { answer: { servers: [] } }],
  ])("prints nothing, and says: %s", async (message, fault) => {
    const result = await (await signer(fault)).run("--timeout", "1s");
    expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
  });
});

describe("kubeconfig --exec", () => {
  async function pluginFor(minutes) {
    const certificate = { notAfter: new Date(Date.now() + minutes * 60_000) };
    const { link, env, run } = await signer({ certificate });
    env.ROLLCALL_ADMIN_TOKEN = (await rollcall("create admin-token ada --access admin")).stdout.trim();
    const { stdout } = await run("--exec");
    const { args } = parse(stdout).users[0].user.exec;
    return { link, env, kubeconfig: stdout, ask: () => rollcall(args, { env }) };
  }

  it("holds no secret, and its plugin gives the credential of the token's own user", async () => {
    const { link, env, kubeconfig, ask } = await pluginFor(60);

    const { kind, status } = JSON.parse((await ask()).stdout);

    expect(kubeconfig).not.toMatch(new RegExp(`client-key|${env.ROLLCALL_ADMIN_TOKEN}`));
    expect([kind, new X509Certificate(status.clientCertificateData).subject]).toEqual([
      "ExecCredential",
      expect.stringContaining("CN=rollcall:ada"),
    ]);
    expect(link.count("/kubeconfigs")).toBe(1);
  });

  it("renews one that is near its end, keeps it while Rollcall is busy, and not once the token is refused", async () => {
    const { link, ask } = await pluginFor(4);
    expect((await ask()).code).toBe(0);
    expect(link.count("/kubeconfigs")).toBe(2);

    link.answer = () => reply({ status: 503, code: "busy", detail: "Busy." }, 503);
    expect((await ask()).code).toBe(0);
    link.answer = () => reply({ status: 401, code: "token_revoked", detail: "Revoked." }, 401);
    expect(await ask()).toMatchObject({ code: 1, stdout: "" });
  });
});
