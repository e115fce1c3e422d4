import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runToEnd, scratchFolder } from "../local/support/process.ts";
import { backUpAsInGuide } from "./support/guides.ts";
import { followQuickStart, newUser, succeed } from "./support/quick-start.ts";
import { deployAsInTutorial } from "./support/tutorial.ts";

async function packedFile() {
  const folder = scratchFolder();
  await succeed(["npm", "pack", "--pack-destination", folder]);
  return join(folder, readdirSync(folder)[0]);
}

describe("the package", () => {
  it("runs the quick start as it is written, from npm pack; and its database restores", async () => {
    const user = newUser(await packedFile());

    const welcome = await followQuickStart(user);

    const [suggestion] = /^ {2}npx rollcall .*/m.exec(welcome);
    expect(await user.run(`${suggestion} 2>&1`)).toContain("No nodes found.");
    const installed = readdirSync(join(user.folder, "node_modules/rollcall"), { recursive: true });
    expect(installed).toContain("LICENSE");
    expect(installed.filter((path) => /\.wrangler|\.tsx?$/.test(path) && !path.startsWith("node_modules"))).toEqual([]);

    await backUpAsInGuide(await deployAsInTutorial(user));
  });

  it("says which Node.js to install when this one is too old", async () => {
    const older = 'data:text/javascript,Object.defineProperty(process.versions, "node", { value: "22.18.0" })';
    const { code, output } = await runToEnd(["node", "--import", older, "cli/bin.js", "--version"]);
    expect({ code, output }).toMatchObject({
      code: 1,
      output: expect.stringMatching(/found v22.18.0.\nInstall Node.js 24/),
    });
  });
});
