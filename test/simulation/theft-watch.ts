import type { Database } from "./engine/database.ts";
import type { World } from "./model/world.ts";

export const THIEF_LABEL = "thief";
export const STOLEN_TOKEN = "stolen";

/** Each query finds what must not exist. */
const breaches = {
  "no thief is let in": `select name from node_status where labels ->> '${THIEF_LABEL}' is not null`,
  "no token outlives the one that made it": `select child.id from admin_tokens child
    join admin_tokens parent on parent.id = child.parent_id where parent.revoked_at is not null and child.revoked_at is null`,
  "every new token is on the audit trail": `select id from admin_token_status token
    where not exists (select 1 from audit_trail where instr(message, token.id))`,
};

export function checkThefts(world: World, database: Database): void {
  for (const [invariant, query] of Object.entries(breaches)) {
    const [found] = database.rows<[string]>(query);
    if (found) world.violate(invariant, `${found[0]}.`);
  }
}
