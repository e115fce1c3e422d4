import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { scratchFolder } from "../local/support/process.ts";
import { upgradeAsInGuide } from "./support/guides.ts";
import { followQuickStart, newUser, succeed } from "./support/quick-start.ts";
import { deployAsInTutorial } from "./support/tutorial.ts";

/** A repository of the working tree as it is, committed or not. */
async function gitUrl() {
  const folder = scratchFolder();
  const listed = await succeed(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of listed.split("\0").filter(existsSync)) cpSync(file, join(folder, file));
  const git = (...args) =>
    succeed(["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@invalid", ...args]);
  await git("init");
  await git("add", "--all");
  await git("commit", "--no-gpg-sign", "--message", "Everything");
  return `git+file://${folder}`;
}

describe("the package", () => {
  it("runs the quick start from a git URL, and renders the dashboard", async () => {
    const user = newUser(await gitUrl());
    const welcome = await followQuickStart(user);

    const [, dashboard] = /dashboard is at (\S+)/.exec(welcome);
    expect(await (await fetch(dashboard)).text()).toContain("<form");
    await upgradeAsInGuide(await deployAsInTutorial(user));
  });
});
