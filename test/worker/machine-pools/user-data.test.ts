import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { userDataFor } from "../../../src/machine-pools/rules/user-data.ts";

const merged = (own, settings) => userDataFor(own, "https://a.test", { ROLLCALL_TOKEN: "rct_1", ...settings });
const asCloudInit = (text) => parse(text, { version: "1.1" });
const CLEAN = "#cloud-config\npackages:\n  - htop\nruncmd:\n  - echo mine\n";

describe("a pool's user-data", () => {
  it("installs the agent after the owner's commands, with no shell to read its settings", () => {
    const text = merged(CLEAN, { ROLLCALL_HOOK: "a: 'b' # $(c)", ROLLCALL_HTTPS_PROXY: "http://p:1" });

    expect(text).toMatch(/^#cloud-config\n/);
    expect(asCloudInit(text)).toEqual({
      packages: ["htop"],
      runcmd: [
        "echo mine",
        "curl -fsSL --retry 100 --retry-delay 6 --retry-all-errors --proxy http://p:1 -o /run/rollcall-agent.sh https://a.test/agent".split(
          " ",
        ),
        ["sh", "/run/rollcall-agent.sh"],
      ],
      write_files: [
        {
          ...{ path: "/etc/rollcall/agent.conf", permissions: "0600" },
          content:
            "ROLLCALL_TOKEN=rct_1\nROLLCALL_HOOK=a: 'b' # $(c)\nROLLCALL_HTTPS_PROXY=http://p:1\nROLLCALL_URL=https://a.test\n",
        },
      ],
    });
  });

  it.each([
    ["CRLF and a byte order mark", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
    ["no header", CLEAN.replace("#cloud-config\n", "")],
    ["blank lines first", `\n\n${CLEAN}`],
    ["a document marker", CLEAN.replace("\n", "\n---\n")],
    ["JSON", JSON.stringify(parse(CLEAN))],
    ["an empty list of files", `${CLEAN}write_files:\n`],
  ])("is the same with %s", (_, own) => {
    expect(merged(own)).toMatch(/^#cloud-config\n/);
    expect(asCloudInit(merged(own))).toEqual(asCloudInit(merged(CLEAN)));
  });

  it.each([undefined, "", "#cloud-config", "#cloud-config\n# nothing yet\n"])(
    "needs none from the owner: %j",
    (own) => {
      expect(Object.keys(asCloudInit(merged(own)))).toEqual(["write_files", "runcmd"]);
    },
  );

  it("leaves the owner's values as they were typed", () => {
    const lines = ["a: 0644", "b: 1e3", "c: 12345678901234567890", "d: on", "e: '007'", "f: !!binary aGk=", "g: 1.10"];
    expect(merged(lines.join("\n")).split("\n").slice(1, 8)).toEqual(lines);
  });

  it.each([
    ["#!/bin/sh\necho", /Put a script under its runcmd/],
    ["## template: jinja\n#cloud-config\n", /plain cloud-config/],
    ["#cloud-config\na: 1\n\tb: 2", /line 3/],
    ["a: 1\n---\nb: 2", /several YAML documents/],
    ["echo hello", /must be a map/],
    ["runcmd: echo hello", /runcmd as a list/],
    [`a: ${"[".repeat(20_000)}`, /nests more than/],
  ])("refuses %#", (own, cause) => {
    expect(() => merged(own)).toThrow(cause);
  });
});
