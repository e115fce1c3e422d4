import { type Fields, isFields } from "../input.ts";

const VARIABLE = /\$\{(\w+)\}|^\$([A-Za-z_]\w*)$/g;

function expand(text: string, env: NodeJS.ProcessEnv, where: string): string {
  return text.replace(VARIABLE, (_whole, braced: string | undefined, bare: string) => {
    const name = braced ?? bare;
    const value = env[name]?.trim();
    if (value) return value;
    throw new Error(`${where} takes a credential from ${name}, which is ${value === undefined ? "not set" : "empty"}.`);
  });
}

/** Only under `credentials`: anywhere else, such as in user-data, a dollar sign is the owner's own. */
export function withSecrets(fields: Fields, env: NodeJS.ProcessEnv, where: string): Fields {
  const { credentials, storage } = fields;
  const filled = Object.entries(isFields(credentials) ? credentials : {}).map(([key, value]) => [
    key,
    typeof value === "string" ? expand(value, env, where) : value,
  ]);
  return {
    ...fields,
    ...(isFields(credentials) && { credentials: Object.fromEntries(filled) }),
    ...(isFields(storage) && { storage: withSecrets(storage, env, where) }),
  };
}
