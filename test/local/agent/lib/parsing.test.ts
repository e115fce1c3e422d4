import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { damaged, hostileWord } from "../../../support/hostile.ts";
import { forEach } from "../../support/many-calls.ts";

const alone = (text) => [text];
const spaced = (text) => text.replace(/[^ -\u{10ffff}]/gu, " ");

describe("JSON that the agent writes", () => {
  it("holds any text as one string", () =>
    forEach(hostileWord, 80, 'json_string "$1"', alone, (output, text, about) => {
      expect(JSON.parse(output), about).toBe(spaced(text));
    }));

  it("holds any list or map as strings, and nothing else", () =>
    forEach(
      hostileWord,
      30,
      'echo "[$(json_list "$1" | base64),$(json_map "$1" | base64)]"',
      alone,
      (output, text, about) => {
        const [list, map] = output
          .slice(1, -2)
          .split(",")
          .map((part) => JSON.parse(Buffer.from(part, "base64")));
        const words = text
          .split(/[, \t\n]+/)
          .filter(Boolean)
          .map(spaced);
        expect(list, about).toEqual(words);
        expect(new Set(Object.keys(map)), about).toEqual(new Set(words.map((word) => word.split("=")[0])));
      },
    ));
});

describe("JSON that the agent reads", () => {
  const scalar = fc.oneof(hostileWord.map(spaced), fc.integer(), fc.boolean(), fc.constant(null));
  const noise = fc.dictionary(
    fc.oneof(hostileWord, fc.constantFrom("id", "v1.id")),
    fc.oneof(scalar, fc.jsonValue({ maxDepth: 2 })),
    { maxKeys: 3 },
  );
  const READ = `printf '%s\\n' "$1" | json_field v1.id`;

  it("gives the value at the path, and not its namesake at another", () =>
    forEach(
      fc.tuple(scalar, noise, noise, fc.constantFrom(0, 2)),
      150,
      READ,
      ([id, outer, inner, indent]) => [JSON.stringify({ ...outer, v1: { nested: inner, id } }, null, indent)],
      (output, [id], about) => expect(output, about).toBe(id === null ? "" : `${id}\n`),
    ));

  it("gives at most a line, however it is damaged", () =>
    forEach(damaged(fc.constant('{"a":[{}],"v1":{"id":"i-1"}}'), hostileWord), 80, READ, alone, (output, _, about) => {
      expect(output, about).toMatch(/^([^\n]*\n)?$/);
    }));
});

describe("a key=value reply", () => {
  it("gives a key's first value as it stands, whatever the other lines hold", () => {
    const line = hostileWord.map((text) => text.replaceAll("\n", ""));
    return forEach(
      fc.tuple(line, line, line),
      100,
      "REPLY_TEXT=$1; reply key",
      ([before, value, after]) => [`not.key=${before}\nkey=${value}\nkey=${after}`],
      (output, [, value], about) => expect(output, about).toBe(`${value}\n`),
    );
  });

  it("replaces the apiserver list only with one of hosts and ports", () => {
    const lists = fc.constantFrom("https://10.0.0.1:6443,https://[fd00::1]:6443");
    const pieces = fc
      .array(fc.constantFrom(",", "https://", "a", ":", "1", "/"), { maxLength: 6 })
      .map((all) => all.join(""));
    return forEach(
      fc.oneof(lists, damaged(lists, hostileWord), damaged(lists, pieces), pieces),
      300,
      'is_url_list "$1" && echo taken',
      alone,
      (output, text, about) => {
        const urls = text.split(",");
        if (output) for (const url of urls) expect(url, about).toMatch(/^https:\/\/[a-z0-9.:[\]]+:\d+$/);
        else expect(text).not.toBe("https://10.0.0.1:6443,https://[fd00::1]:6443");
      },
    );
  });

  it("is not run by the heartbeat, however it is damaged", async () => {
    const REPLY =
      "heartbeatSeconds=10\napiserversVersion=5\nbootstrap=none\ncredential=rcn_1\nreservedAddresses=192.0.2.1\ntasks=";
    const values = fc.tuple(fc.nat(5), hostileWord).map(([line, text]) =>
      REPLY.split("\n")
        .map((each, index) => (index === line ? each.replace(/=.*/, () => `=${text}`) : each))
        .join("\n"),
    );
    const code = `answer=$1 INTERVAL=1 ROLLCALL_URL=url; touch registration
      as_node() { REPLY_TEXT=$answer; }
      node_addresses() { :; }; heartbeat_facts() { :; }; is_apiserver_ready() { :; }; sync() { :; }
      ip() { echo "ip $3"; }
      send_heartbeat && after_heartbeat_floating
      echo "$((INTERVAL * 1000))"`;
    await forEach(values, 30, code, alone, (output, _, about) =>
      expect(output, about).toMatch(/^(ip [\d.]+\/32\n)*[1-9]\d*\n$/),
    );
  });
});
