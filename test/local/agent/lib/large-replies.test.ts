import { expect, it } from "vitest";
import { callAgent, faultyLink } from "../../support/agent.ts";
import { scratchFolder } from "../../support/process.ts";

const MiB = 1024 * 1024;
const CALL = `STATE_DIR=$1 ROLLCALL_URL=$2; call_api 30 token /v1/epoch; printf '%s|%s|%s' "$?" "\${#REPLY_TEXT}" "$PROBLEM"`;
const PROBLEM = { "content-type": "application/problem+json" };

it.each([
  ["a proxy's page of 1 MB on one line", [502, '{"a":"b",'.repeat(MiB / 8), {}], /^1\|0\|HTTP 502$/],
  ["a page that only looks like a problem", [410, '{"code":"node_removed"}', {}], /^1\|0\|HTTP 410$/],
  [
    "a problem of 1 MB",
    [503, `{"code":"busy","detail":"${"a".repeat(MiB)}"}`, PROBLEM],
    /^1\|0\|HTTP 503 busy.{0,4096}$/,
  ],
  ["a reply of 5 MiB that states its length", [200, "a".repeat(5 * MiB), { "content-length": 5 * MiB }], /^1\|0\|./],
  ["a reply of 5 MiB that does not", [200, "a".repeat(5 * MiB), {}], /^1\|0\|./],
  ["the largest reply", [200, "a".repeat(4 * MiB), {}], /^0\|4194304\|/],
])("the agent holds no more than it needs of %s", async (_, answer, outcome) => {
  const link = await faultyLink();
  link.answer = () => answer;
  expect(await callAgent(CALL, scratchFolder(), link.url)).toMatch(outcome);
});
