import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Unstable_RawConfig } from "wrangler";
import { writePrivateFile } from "../files.ts";
import { runWrangler, WranglerError, writeConfig } from "../wrangler.ts";

interface Database {
  uuid: string;
  name: string;
}

const BUCKET_IS_OURS = "10004";
const NO_R2: Record<string, string> = {
  "10042": "R2 is not enabled for this account",
  "10000": "these credentials may not use R2",
};

/** A list that cannot be read is an error, and never an empty list. */
function parseList<Item extends { name: string }>(text: string, what: string): Item[] {
  try {
    const list: unknown = JSON.parse(text);
    if (Array.isArray(list) && list.every((item) => typeof item?.name === "string")) return list;
  } catch {
    // It gets the same error as any other wrong answer.
  }
  throw new WranglerError(`wrangler did not print a list of ${what}:\n${text.trim()}`);
}

/** The wrangler commands of one deployment. */
export class Account {
  readonly #folder: string;
  readonly #config: Unstable_RawConfig;
  readonly #env: NodeJS.ProcessEnv;

  /** `folder` is scratch space that only this user can read. */
  constructor(folder: string, config: Unstable_RawConfig, env: NodeJS.ProcessEnv) {
    this.#folder = folder;
    this.#config = config;
    this.#env = env;
  }

  get #database(): NonNullable<Unstable_RawConfig["d1_databases"]>[number] {
    const [database] = this.#config.d1_databases ?? [];
    if (!database) throw new Error("wrangler.toml names no database.");
    return database;
  }

  async #run(args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
    return runWrangler(await writeConfig(this.#folder, this.#config), args, { ...this.#env, ...env });
  }

  async findDatabase(): Promise<string | undefined> {
    const { database_id: id, database_name: name } = this.#database;
    const all = parseList<Database>(await this.#run(["d1", "list", "--json"]), "databases");
    const found = all.find((database) => (id ? database.uuid === id : database.name === name));
    if (id && !found) throw new Error(`This account has no database with the id in wrangler.toml, ${id}.`);
    return found?.uuid;
  }

  async createDatabase(location: string | undefined): Promise<string> {
    const name = this.#database.database_name ?? "";
    await this.#run(["d1", "create", name, "--update-config=false", ...(location ? [`--location=${location}`] : [])]);
    const id = await this.findDatabase();
    if (!id) throw new Error(`The database ${name} was created, but is not listed yet. Run this again.`);
    return id;
  }

  /** From here on, the database is this one, whatever happens to its name. */
  pinDatabase(id: string): void {
    this.#database.database_id = id;
  }

  /** Makes the backups' bucket unless it exists. Returns why the account cannot have one, if it cannot. */
  async ensureBucket(): Promise<string | undefined> {
    const name = this.#config.r2_buckets?.[0]?.bucket_name;
    if (!name) return "wrangler.toml names no bucket";
    try {
      await this.#run(["r2", "bucket", "create", name, "--update-config=false"]);
      return undefined;
    } catch (error) {
      const [, code = ""] = (error instanceof WranglerError && /\[code: (\d+)\]/.exec(error.message)) || [];
      if (code !== BUCKET_IS_OURS && !NO_R2[code]) throw error;
      return NO_R2[code];
    }
  }

  leaveOutBucket(): void {
    this.#config.r2_buckets = [];
  }

  async migrate(): Promise<void> {
    const printed = await this.#run(["d1", "migrations", "apply", this.#database.binding, "--remote"]);
    // wrangler can mark a migration as failed and still exit with 0.
    if (printed.includes("❌")) throw new WranglerError(`A migration failed:\n${printed.trim()}`);
  }

  /** Undefined only where Cloudflare says that the Worker does not exist. Any other failure is thrown. */
  async secretNames(): Promise<string[] | undefined> {
    try {
      return parseList(await this.#run(["secret", "list", "--format=json"]), "secrets").map(({ name }) => name);
    } catch (error) {
      if (error instanceof WranglerError && error.message.includes(`Worker "${this.#config.name}" not found.`))
        return undefined;
      throw error;
    }
  }

  build(): Promise<string> {
    return this.#run(["deploy", "--dry-run", "--outdir", join(this.#folder, "bundle")]);
  }

  /** The code and the new secrets go up together; other secrets stay. Returns what wrangler says it is served at. */
  async upload(secrets: Record<string, string>): Promise<string[]> {
    const secretsPath = join(this.#folder, "secrets.json");
    const outputPath = join(this.#folder, "output.jsonl");
    await writePrivateFile(secretsPath, JSON.stringify(secrets));
    const args = Object.keys(secrets).length > 0 ? ["--secrets-file", secretsPath] : [];
    const printed = await this.#run(["deploy", ...args], { WRANGLER_OUTPUT_FILE_PATH: outputPath });
    const entries = (await readFile(outputPath, "utf8")).trim().split("\n");
    const result = entries.map((line) => JSON.parse(line)).find(({ type }) => type === "deploy");
    if (!result?.version_id) throw new WranglerError(`wrangler deployed nothing:\n${printed.trim()}`);
    return result.targets ?? [];
  }
}
