import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { createMiddleware } from "hono/factory";
import { paths } from "../../dashboard/paths.ts";
import { SignInPage } from "../../dashboard/plain-pages.tsx";
import { limits } from "../../lib/limits.ts";
import { Problem } from "../../lib/problem.ts";
import { readText } from "../body.ts";
import { letIn } from "../guards.ts";
import { findOperator } from "../operators.ts";
import { screenFlood } from "../rate-limits.ts";
import { type AppEnv, createRouter } from "../router.ts";
import { endSession, findSession, startSession } from "./session.ts";

export function htmlReply(description: string) {
  return { description, content: { "text/html": { schema: z.string() } } };
}

/** A redirect and not a 401, so that a page left open is not taken for someone guessing tokens. */
export const signedIn = createMiddleware<AppEnv>(async (c, next) => {
  const operator = await findSession(c);
  if (operator) {
    letIn(c, operator);
    return next();
  }
  const { pathname, search } = new URL(c.req.url);
  return c.redirect(paths.signIn(pathname + search), 303);
});

const fromOwnPage = createMiddleware<AppEnv>(async (c, next) => {
  const origin = c.req.header("origin");
  if (origin !== undefined && URL.parse(origin)?.host !== new URL(c.req.url).host) {
    throw new Problem("foreign_form", "This form was sent from another site. Use the dashboard's own.");
  }
  await next();
});

/** Never anywhere but the dashboard. */
function landing(c: Context<AppEnv>): string {
  const next = c.req.query("next");
  return next && /^\/dashboard\/(clusters\/|search\?)[\w./?&=%+*~-]+$/.test(next) && !/\/(\.|%2e)/i.test(next)
    ? next
    : paths.home;
}

export function signInPage(c: Context<AppEnv>, refusal?: string): ReturnType<typeof SignInPage> {
  return SignInPage({ next: landing(c), refusal });
}

const open = { tags: ["dashboard"], security: [] };
const query = z.object({ next: z.string().optional() });

export const signInRoutes = createRouter()
  .openapi(
    createRoute({
      ...open,
      method: "get",
      path: "/dashboard/sign-in",
      summary: "The sign-in form",
      request: { query },
      responses: { 200: htmlReply("The form") },
    }),
    (c) => c.html(signInPage(c)),
  )
  .openapi(
    createRoute({
      ...open,
      method: "post",
      path: "/dashboard/sign-in",
      summary: "Sign in with an admin or read token",
      middleware: [fromOwnPage],
      request: {
        query,
        body: {
          description: "The field `token`",
          content: { "application/x-www-form-urlencoded": { schema: { type: "object" } } },
        },
      },
      responses: { 303: { description: "To the dashboard, with a session" }, default: htmlReply("A refusal") },
    }),
    async (c) => {
      const form = new URLSearchParams(await readText(c.req.raw, limits.bodyBytes));
      const token = form.get("token")?.trim() ?? "";
      await screenFlood(c, token);
      const operator = await findOperator(c, token);
      if (!operator) throw new Problem("invalid_token", "That is neither an admin token nor a read token.");
      await startSession(c, operator, token);
      return c.redirect(landing(c), 303);
    },
  )
  .openapi(
    createRoute({
      ...open,
      method: "post",
      path: "/dashboard/sign-out",
      summary: "Sign out",
      middleware: [fromOwnPage],
      responses: { 303: { description: "To the sign-in page" }, default: htmlReply("A refusal") },
    }),
    (c) => {
      endSession(c);
      return c.redirect(paths.signIn(), 303);
    },
  );
