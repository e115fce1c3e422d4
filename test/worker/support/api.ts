import { createExecutionContext, createScheduledController } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, vi } from "vitest";
import { schedule } from "../../../src/cron/index.ts";
import worker from "../../../src/index.ts";

export function advance(seconds) {
  vi.setSystemTime(Date.now() + seconds * 1000);
}

export async function call(method, path, { bearer, body, raw, headers, bindings, origin } = {}) {
  const request = new Request(`${origin ?? "https://rollcall.test"}${path}`, {
    method,
    headers: { ...(bearer && { authorization: `Bearer ${bearer}` }), ...headers },
    body: raw ?? (body === undefined ? undefined : JSON.stringify(body)),
  });
  const response = await worker.fetch(request, { ...env, ...bindings }, createExecutionContext());
  const text = new TextDecoder().decode(await response.arrayBuffer());
  const isJson = /json/.test(response.headers.get("content-type") ?? "") && text !== "";
  return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
}

export function admin(method, path, body, options) {
  return call(method, path, { bearer: env.ADMIN_TOKEN, body, ...options });
}

/** The body of a reply that must have succeeded. */
export async function ok(pending) {
  const reply = await pending;
  expect(reply.status, reply.text).toBeLessThan(300);
  return reply.body;
}

export async function expectProblem(pending, status, code, detail = /./) {
  const reply = await pending;
  expect({ status: reply.status, code: reply.body?.code }, reply.text).toEqual({ status, code });
  expect(reply.headers.get("content-type")).toBe("application/problem+json");
  expect(reply.body.detail).toMatch(detail);
  return reply;
}

/** An object has bindings of its own, so passes that are given others run without one. */
const inPlace = (bindings) => bindings && { RECONCILERS: undefined, ...bindings };

export async function fireCrons(bindings) {
  for (const cron of Object.keys(schedule)) {
    await worker.scheduled(createScheduledController({ cron }), { ...env, ...inPlace(bindings) });
  }
}

/** Each trigger is an invocation with bindings of its own, and one that fails stops no other. */
export async function fireCronsWith(makeBindings) {
  for (const cron of Object.keys(schedule)) {
    await worker.scheduled(createScheduledController({ cron }), { ...env, ...inPlace(makeBindings()) }).catch(() => {});
  }
}

export async function query(sql, ...values) {
  const { results } = await env.DB.prepare(sql)
    .bind(...values)
    .all();
  return results;
}

/** Every row of every table, to show that a refusal wrote nothing or that a secret is stored nowhere. */
export async function dumpDatabase() {
  const tables = await query("select name from sqlite_master where type = 'table' and name not glob '_cf_*'");
  const entries = await Promise.all(tables.map(async ({ name }) => [name, await query(`select * from ${name}`)]));
  return Object.fromEntries(entries);
}
