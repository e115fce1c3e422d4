import axe from "axe-core";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { serveCloud } from "../support/cloud-server.ts";
import { launchChromium, signIn } from "./support/browser.ts";
import { createCluster, server } from "./support/cluster.ts";

const DAY_MS = 86_400_000;
const closers = [];
let browser;
let busy;

/** A cluster with something on as many cards as it can have without Kubernetes. */
beforeAll(async () => {
  browser = await launchChromium();
  busy = await createCluster("busy", { bootstrap: "kubeadm" });
  const cloud = await serveCloud("hetzner", (close) => closers.push(close));
  await busy.call("PUT", "/providers/hetzner", cloud.account());
  await busy.call("PUT", "/machine-pools/web", {
    provider: "hetzner",
    role: "worker",
    count: 2,
    template: cloud.template,
  });
  const post = await busy.boot("cp1", { role: "control-plane" });
  const life = { issuedAt: Date.now() - 350 * DAY_MS, expiresAt: Date.now() + 15 * DAY_MS };
  await post("/v1/heartbeat", {
    ready: true,
    nodeInfo: { certificates: [{ name: "apiserver", kind: "leaf", ...life }] },
  });
  await (await busy.boot("w1"))("/v1/heartbeat", { ready: false });
  await busy.boot("gone");
  await busy.call("DELETE", "/nodes/gone?force=true");
  const { token } = await busy.call("POST", "/tokens", { role: "worker", requireApproval: true });
  await expect(busy.boot("stranger", { token })).rejects.toThrow();
  await busy.call("POST", "/reconcile");
});

afterAll(() => Promise.all([browser.close(), ...closers.map((close) => close())]));

const everyPage = () => [
  `${server.url}/dashboard`,
  `${server.url}/dashboard/search?q=1`,
  `${server.url}/dashboard/sign-in`,
  ...["", "?q=gone", "/events", "/nodes/cp1", "/nodes/gone", "/nodes/never"].map((rest) => busy.page + rest),
];

describe.each([
  ["a phone", { width: 360, height: 740 }],
  ["a desktop", { width: 1440, height: 900 }],
])("on %s", (_, viewport) => {
  it.each(["light", "dark"])(
    "every page passes axe in the %s scheme, and needs no sideways scroll",
    async (colorScheme) => {
      const page = await signIn(browser, busy.page, server.readToken, { viewport, colorScheme });
      for (const title of ["Waiting for approval", "Machine pools", "Backups", "Certificates"]) {
        expect(await page.getByRole("region", { name: title }).count(), title).toBe(1);
      }
      for (const url of everyPage()) {
        await page.goto(url);
        await page.evaluate(axe.source);
        const found = await page.evaluate(async () => {
          for (const details of document.querySelectorAll("details")) details.open = true;
          const { violations } = await window.axe.run({ preload: false, rules: { "target-size": { enabled: true } } });
          const { scrollWidth, clientWidth } = document.documentElement;
          const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
          return { faults, overflow: scrollWidth - clientWidth };
        });
        expect.soft(found.faults.join("\n"), url).toBe("");
        expect.soft(found.overflow, url).toBe(0);
      }
    },
  );

  it("a timeline shows exact times", async () => {
    const page = await signIn(browser, `${busy.page}/events`, server.readToken, { viewport });
    expect(await page.locator(".timeline li").first().innerText()).toMatch(/\d\d:\d\d:\d\d UTC/);
  });
});

it("a finding's command is reached and copied by keyboard alone", async () => {
  const page = await signIn(browser, busy.page, server.readToken, {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  // The link that skips to the content, then the first finding, then its button.
  for (const key of ["Tab", "Enter", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toBe("rollcall get certificates -c busy");
});
