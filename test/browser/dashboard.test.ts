import { afterAll, beforeAll, expect, it } from "vitest";
import { launchChromium, signIn, submitToken, textOf } from "./support/browser.ts";
import { createCluster, server } from "./support/cluster.ts";

const MARKUP = `"'></code><img src=//outside.test/x onerror=alert(1)><script>alert(2)</script>`;
const PROVIDER_ID = `${MARKUP.replaceAll(" ", "/")}${"x".repeat(300)}`;
const LONG_NAME = ["a".repeat(63), "b".repeat(63), "internal"].join(".");
const TOOLS = { kubeadmVersion: "v1.34.3", kubeletVersion: "v1.34.3" };

let browser;
let awkward;

beforeAll(async () => {
  browser = await launchChromium();
  awkward = await createCluster("c".repeat(63), { bootstrap: "kubeadm" });
  const post = await awkward.boot(LONG_NAME, {
    role: "control-plane",
    providerID: PROVIDER_ID,
    addresses: ["fd00:1111:2222:3333:4444:5555:6666:7777"],
    labels: { [`${"k".repeat(63)}.test/key`]: "v".repeat(63) },
  });
  await post("/v1/join", TOOLS);
  await post("/v1/join", { ...TOOLS, outcome: "failed", phase: "preflight", error: `${MARKUP} \u202e` });
  await awkward.put({ paused: true });
});

afterAll(() => browser.close());

const everyPage = () => [
  `${server.url}/dashboard`,
  awkward.page,
  `${awkward.page}?q=${encodeURIComponent(MARKUP)}`,
  `${awkward.page}/events`,
  `${awkward.page}/nodes/${LONG_NAME}`,
  `${awkward.page}/nodes/${encodeURIComponent(MARKUP)}`,
  `${server.url}/dashboard/sign-in?next=${encodeURIComponent(MARKUP)}`,
];

it("refuses a wrong token, signs in to the page that was asked for, and signs out", async () => {
  const url = `${awkward.page}/events`;
  const page = await signIn(browser, url, "mistyped");
  expect(await page.getByRole("alert").innerText()).toContain("neither an admin token nor a read token");
  await submitToken(page, server.adminToken);
  expect(page.url()).toBe(url);
  expect(await page.evaluate(() => document.cookie)).toBe("");

  const otherTab = await page.context().newPage();
  await otherTab.goto(url);
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Token").waitFor();
  await otherTab.getByLabel("Token").waitFor();
});

it("shows a node's text as text, also after a refresh", async () => {
  const page = await signIn(browser, `${awkward.page}/nodes/${LONG_NAME}`, server.readToken);
  const loadedAt = await page.getByText("As of").innerText();
  await expect.poll(textOf(page.getByText("As of"))).not.toBe(loadedAt);
  const text = await page.getByRole("main").innerText();
  expect(text).toContain(PROVIDER_ID);
  expect(text).toContain(`${MARKUP} \\u{202e}`);
  expect(await page.locator("main :is(img, script)").count()).toBe(0);
  for (const url of everyPage()) {
    await page.goto(url);
    expect(await page.locator("[onerror], script:not([src])").count(), url).toBe(0);
  }
});

it("has a policy that would stop markup which got through", async () => {
  const page = await signIn(browser, awkward.page, server.readToken);
  await page.evaluate(() =>
    document.body.append(document.createRange().createContextualFragment("<script>1</script>")),
  );
  await expect.poll(() => page.offences.splice(0)).toEqual(["violation of script-src-elem"]);
});

it("needs no sideways scroll on a phone, even with the longest names", async () => {
  const page = await signIn(browser, awkward.page, server.readToken, { viewport: { width: 320, height: 640 } });
  for (const url of everyPage()) {
    await page.goto(url);
    const overflow = await page.evaluate(() => {
      for (const details of document.querySelectorAll("details")) details.open = true;
      return document.documentElement.scrollWidth - document.documentElement.clientWidth;
    });
    expect(overflow, url).toBe(0);
  }
});

it("follows the system's light or dark scheme", async () => {
  const page = await signIn(browser, awkward.page, server.readToken);
  const brightness = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return Number(/\d+/.exec(await page.evaluate(() => getComputedStyle(document.body).backgroundColor))[0]);
  };
  expect(await brightness("light")).toBeGreaterThan(200);
  expect(await brightness("dark")).toBeLessThan(50);
});

it("keeps typing, focus and open evidence through a refresh, and can be paused", async () => {
  const cluster = await createCluster("changing");
  await cluster.boot("w2");
  const page = await signIn(browser, cluster.page, server.readToken);
  const tile = (name) => page.getByRole("link", { name: `${name} Ready` });
  await page.getByLabel("Search nodes").fill("w3");
  await tile("w2").focus();
  await cluster.boot("w1");
  await tile("w1").waitFor();
  expect(await page.locator(":focus").innerText()).toContain("w2");

  await page.getByRole("button", { name: "Pause updates" }).click();
  await page.getByText("Updates are paused.").waitFor();
  await cluster.boot("w3");
  await page.getByRole("button", { name: "Resume updates" }).click();
  await tile("w3").waitFor();
  await page.getByRole("button", { name: "Filter" }).click();
  await page.waitForURL(/q=w3/);
  expect(await page.locator(".tile strong").allInnerTexts()).toEqual(["w3"]);

  await page.getByRole("link", { name: "All events" }).click();
  await page.getByRole("listitem").filter({ hasText: "w3 registered" }).getByText("Evidence").click();
  await cluster.call("DELETE", "/nodes/w1?force=true");
  await page.getByText("Removed w1").waitFor();
  expect(await textOf(page.locator("li:has(details[open])"))()).toMatch(/^NodeRegistered.*w3 registered/s);
});

it("tells apart names that differ only at their end", async () => {
  const cluster = await createCluster("racks");
  for (const end of ["a1", "a2"]) await cluster.boot(`worker.rack-12.dc-frankfurt.${end}`);
  const page = await signIn(browser, cluster.page, server.readToken);
  const [first, second] = await page.locator(".tile strong").all();
  expect((await first.screenshot()).equals(await second.screenshot())).toBe(false);
  expect(await first.evaluate((name) => name.scrollWidth <= name.clientWidth)).toBe(true);
});

it("stays on a node while it is replaced, and links to its successor", async () => {
  const cluster = await createCluster("replacing");
  await cluster.boot("w1");
  const page = await signIn(browser, `${cluster.page}/nodes/w1`, server.readToken);
  await cluster.call("DELETE", "/nodes/w1?force=true");
  await cluster.boot("w1");
  const status = textOf(page.getByRole("main").getByRole("status"));
  await page.getByRole("link", { name: "See the new w1" }).waitFor();
  expect(await status()).toBe("Removed");
  await page.getByRole("link", { name: "See the new w1" }).click();
  await expect.poll(status).toBe("Ready");
});

it("says so while a refresh still hangs", async () => {
  const page = await signIn(browser, awkward.page, server.readToken);
  const held = Promise.withResolvers();
  await page.route(awkward.page, (route) => held.promise.then(() => route.continue()));
  await page.getByText("Rollcall is not answering. This page is as of").waitFor();
  held.resolve();
  await expect.poll(textOf(page.locator("#notice"))).toBe("");
});
