import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { scratchFolder } from "../local/support/process.ts";
import { launchChromium, signIn, submitToken, textOf } from "./support/browser.ts";
import { server } from "./support/cluster.ts";

function environmentOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  } catch {
    return [];
  }
}

/** Runs the demo with a temporary folder of its own, whose name is in the environment of all that it starts. */
function startDemo(...flags) {
  const folder = scratchFolder();
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, TMPDIR: folder, CLOUDFLARE_CF_FETCH_ENABLED: "false" };
  const child = spawn(process.execPath, ["cli/demo/main.ts", ...flags], { env });
  const exited = once(child, "exit").then(([code]) => code);
  onTestFinished(async () => {
    child.kill("SIGTERM");
    await exited;
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (data) => {
      output += data;
    });
  }
  const environments = () =>
    readdirSync("/proc")
      .map(environmentOf)
      .filter((variables) => variables.some((variable) => variable.includes(folder)));
  return {
    exited,
    environments,
    folder,
    output: () => output,
    says: (text) => vi.waitFor(() => expect(output).toContain(text), { timeout: 180_000, interval: 200 }),
    pressEnter: () => child.stdin.write("\n"),
    endInput: () => child.stdin.end(),
    interrupt: () => child.kill("SIGINT"),
    leftovers: () => [...readdirSync(folder), ...environments()],
  };
}

it("is followed in the dashboard from a file to a replaced machine, and leaves nothing behind", async () => {
  const demo = startDemo("--pause");
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  await demo.says("Press Enter to apply");
  expect(demo.output()).toContain("The cloud is a stand-in");
  const [, url, token] = /Dashboard +(\S+)\n +Token +(\S+)/.exec(demo.output());
  const page = await signIn(browser, url, token);
  const elsewhere = await page.context().newPage();
  await elsewhere.goto(server.url);
  await submitToken(elsewhere, server.readToken);
  await elsewhere.close();
  expect(page.offences.splice(0).filter((offence) => !offence.includes(server.url))).toEqual([]);
  await page.reload();
  expect(await textOf(page.getByRole("main"))(), "signed in to both servers").toContain("There is no cluster yet");

  demo.pressEnter();
  await demo.says("Press Enter to have a machine die");
  await page.goto(`${url}/clusters/demo`);
  await expect.poll(() => page.getByRole("link", { name: /^demo-\S+ Ready/ }).count()).toBe(6);
  await expect.poll(textOf(page.getByRole("region", { name: "Apiservers" }))).toContain("3 published");

  demo.pressEnter();
  await demo.says("Silence removes nothing");
  const [, dead, cutOff] = /The cloud loses (\S+)\. The machine of (\S+)/.exec(demo.output());
  await page.goto(`${url}/clusters/demo/nodes/${dead}`);
  // Nothing is loaded again here: the page must follow by itself.
  await expect.poll(textOf(page.getByRole("main").getByRole("status"))).toBe("Removed");
  expect(await textOf(page.getByRole("region", { name: "Why was it removed?" }))()).toContain("two lookups by id");
  const timeline = await textOf(page.getByRole("region", { name: "Timeline" }))();
  expect(timeline).toMatch(/^Timeline.*NodeRemoved.*cloudAnswer\s+absent.*AwaitingSecondLookup.*NodeReady/s);

  await demo.says("stays open until you press Ctrl-C");
  await page.getByRole("link", { name: "demo", exact: true }).click();
  await expect.poll(() => page.getByRole("link", { name: /^demo-\S+ Ready/ }).count()).toBe(5);
  await page.getByRole("link", { name: `${cutOff} Unknown` }).click();
  await expect.poll(textOf(page.getByRole("region", { name: "Why is it still here?" }))).toContain("is running");
  expect(demo.output()).toMatch(/advice +1 worker is silent/);
  expect(demo.output()).not.toContain('{"level"');

  demo.interrupt();
  expect(await demo.exited).toBe(130);
  await expect.poll(demo.leftovers).toEqual([]);
  await page.getByText("Rollcall cannot be reached. This page is as of").waitFor();
});

it("stays open with no terminal, and keeps its agents from this machine's cloud-init data", async () => {
  const demo = startDemo();
  demo.endInput();
  await demo.says("stays open until you press Ctrl-C");
  expect((await fetch(/Dashboard +(\S+)/.exec(demo.output())[1])).status).toBe(200);
  const agents = demo.environments().filter((variables) => variables.includes("ROLLCALL_FOREGROUND=1"));
  expect(agents.length).toBeGreaterThanOrEqual(5);
  for (const variables of agents) {
    expect(variables).toContainEqual(expect.stringContaining(`ROLLCALL_INSTANCE_DATA=${demo.folder}/`));
  }

  demo.interrupt();
  expect(await demo.exited).toBe(130);
  await expect.poll(demo.leftovers).toEqual([]);
});
