import { quote } from "../src/lib/problem.ts";
import { type Call, Client, clusterPath, targetOf } from "./api/client.ts";
import { type ConnectionOptions, findConnection } from "./api/connection.ts";
import type { Cluster } from "./api/replies.ts";
import { messageOf, UsageError } from "./errors.ts";
import { isStructured } from "./output/structured.ts";
import { type Io, Terminal } from "./output/terminal.ts";

export interface GlobalOptions extends ConnectionOptions {
  cluster?: string;
}

export interface ChangeOptions {
  dryRun?: true;
  yes?: true;
  output?: string;
}

/** What one run of a command works with. The server and the cluster are looked for only if they are needed. */
export class Session {
  readonly io: Io;
  readonly out: Terminal;
  readonly options: GlobalOptions;
  #client: Promise<Client> | undefined;
  #cluster: Promise<string> | undefined;

  /** `options` is filled in as the command line is parsed. */
  constructor(io: Io, options: GlobalOptions) {
    this.io = io;
    this.out = new Terminal(io);
    this.options = options;
  }

  client(): Promise<Client> {
    this.#client ??= findConnection(this.options, this.io.env).then((connection) => new Client(connection));
    return this.#client;
  }

  /** Replies are not parsed against a schema, so one of another shape shows as a TypeError in whatever reads it. */
  explain(error: unknown): string {
    if (!(error instanceof TypeError && this.#client)) return messageOf(error);
    return `The server's reply is not one that this command can read. Check that the URL is Rollcall's, and that both are up to date. (${error.message})`;
  }

  /** For a command that would otherwise ignore them, and act on something else than was meant. */
  refuseGlobals(command: string, names: (keyof GlobalOptions)[]): void {
    const given = names.find((name) => this.options[name] !== undefined);
    if (given) throw new UsageError(`${command} does not take --${given}. See: rollcall ${command} --help`);
  }

  namedCluster(): string | undefined {
    return this.options.cluster ?? (this.io.env.ROLLCALL_CLUSTER || undefined);
  }

  /** The one that was named, or else the only one. */
  cluster(): Promise<string> {
    const named = this.namedCluster();
    this.#cluster ??= named === undefined ? this.#onlyCluster() : Promise.resolve(named);
    return this.#cluster;
  }

  /** For a command whose argument or file names the cluster. */
  useCluster(name: string): void {
    const named = this.options.cluster;
    if (named !== undefined && named !== name)
      throw new UsageError(`-c says ${quote(named)}, but this is for ${quote(name)}.`);
    this.#cluster = Promise.resolve(name);
  }

  /** A path under the cluster's. */
  async path(rest = ""): Promise<string> {
    return `${clusterPath(await this.cluster())}${rest}`;
  }

  /** `question` lacks its end, which says where the change would be made. */
  async confirm(question: string, { yes, dryRun }: ChangeOptions): Promise<void> {
    if (!yes && !dryRun) await this.out.confirm(`${question}, at ${(await this.client()).url}?`);
  }

  /** Makes a change, and returns the reply. Under --dry-run it only says what it would send. */
  async change<Reply>(call: Call, { dryRun }: ChangeOptions): Promise<Reply | undefined> {
    const client = await this.client();
    if (!dryRun) return client.send<Reply>(call);
    // Bodies may hold credentials, so only their fields are named.
    const names = typeof call.body === "object" ? Object.keys(JSON.parse(JSON.stringify(call.body))) : [];
    const contents = names.length > 0 ? `, with ${names.join(", ")}` : "";
    this.out.print(`Would send ${call.method} ${client.url}${targetOf(call)}${contents} (dry run)`);
    return undefined;
  }

  /** Says that a change was made, or prints the reply if `-o` asks for it. A dry run has no reply. */
  report(reply: object | undefined, summary: string, { output }: ChangeOptions): void {
    if (reply === undefined) return;
    if (isStructured(output)) this.out.printData(reply, output);
    else this.out.print(summary);
  }

  async #onlyCluster(): Promise<string> {
    const names = (await (await this.client()).list<Cluster>("/v1/clusters")).map(({ name }) => name);
    const [only] = names;
    if (only === undefined) throw new Error("There is no cluster yet. Run: rollcall create cluster NAME");
    if (names.length === 1) return only;
    throw new UsageError(`Name a cluster with -c or ROLLCALL_CLUSTER. There are: ${names.join(", ")}`);
  }
}
