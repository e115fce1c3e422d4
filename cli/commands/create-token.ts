import { type Command, InvalidArgumentError, Option } from "commander";
import { roles } from "../../src/lib/names.ts";
import type { NewToken } from "../api/replies.ts";
import { overlay, readSettings } from "../input.ts";
import { tokenSettingsOf } from "../kubeadm/files.ts";
import { duration, keyValue, once, outputOption, wholeNumber, withDryRun, withExamples } from "../options.ts";
import { shellWord } from "../output/shell.ts";
import { isStructured } from "../output/structured.ts";
import { kindCommand, kinds, pathOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

interface TokenOptions extends ChangeOptions {
  role: string;
  description?: string;
  ttl?: number;
  maxUses?: number;
  provider?: string;
  requireApproval?: true;
  label?: Record<string, string>;
  env?: Record<string, string>;
  prepare?: true;
  filename?: string;
}

function agentSetting(text: string, earlier?: Record<string, string>): Record<string, string> {
  if (/^ROLLCALL_(?!TOKEN=)[A-Z_]+=\P{C}*$/u.test(text)) return keyValue(text, earlier);
  throw new InvalidArgumentError("Use one of the agent's settings, such as ROLLCALL_INTERFACE=eth1.");
}

function label(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  return text.split(",").reduce((labels, pair) => keyValue(pair.trim(), labels), earlier);
}

/** User-data runs once, so it outwaits a network that is not up. The file keeps a retry from feeding `sh` twice. */
function userDataCommand(url: string, settings: string): string {
  const script = "/run/rollcall-agent.sh";
  const retries = "--retry 100 --retry-delay 6 --retry-all-errors";
  return `curl -fsSL ${retries} -o ${script} ${shellWord(`${url}/agent`)} && ${settings} sh ${script}`;
}

async function createToken(session: Session, options: TokenOptions): Promise<void> {
  const { role, description, ttl, maxUses, provider, requireApproval, output } = options;
  const { fields: file, warnings } = tokenSettingsOf(await readSettings(options.filename, session.io));
  session.out.warn(...warnings);
  const body = overlay(file, {
    role,
    description,
    ttlSeconds: ttl,
    maxUses,
    provider,
    requireApproval,
    labels: options.label,
  });
  const call = { method: "POST", path: await pathOf(session, kinds.token), body } as const;
  const reply = await session.change<NewToken>(call, options);
  if (!reply) return;

  const { out } = session;
  out.warn(...(reply.warnings ?? []));
  if (isStructured(output)) return out.printData(reply, output);
  out.note(`token/${reply.id} created. It is shown this once.`);
  if (output === "token") return out.print(reply.token);
  const { url } = await session.client();
  const settings = Object.entries({
    ROLLCALL_TOKEN: reply.token,
    ...(options.prepare && { ROLLCALL_PREPARE: "1" }),
    ...options.env,
  })
    .map(([name, value]) => `${name}=${shellWord(value)}`)
    .join(" ");
  if (output === "line") return out.print(`curl -fsSL ${shellWord(`${url}/agent`)} | ${settings} sh`);
  out.print("#cloud-config");
  out.printData({ runcmd: [userDataCommand(url, settings)] }, "yaml");
}

export function addCreateToken(create: Command, session: Session): void {
  const command = kindCommand(create, kinds.token)
    .description("a join token, printed as the line that joins a machine")
    .addOption(new Option("--role <role>", "what its machines become").choices(roles).makeOptionMandatory())
    .option("--description <text>", "a note to yourself")
    .option("--ttl <duration>", "how long it lasts; else until it is deleted", duration)
    .option("--max-uses <count>", "how many machines it lets in", wholeNumber(1))
    .option("--provider <name>", "let in only machines that this cloud account shows", once)
    .option("--require-approval", "have each machine wait for `rollcall approve node`")
    .option("--label <key=value>", "a label for its nodes; may be repeated", label)
    .option("-f, --filename <file>", "the API's fields or kubeadm's JoinConfiguration; - for stdin", once)
    .option("--prepare", "have the agent install kubeadm and the rest, on a stock image")
    .option("--env <name=value>", "a setting for the agent; may be repeated", agentSetting)
    .addOption(outputOption("line", "cloud-init", "token").default("line"))
    .action((options: TokenOptions) => createToken(session, options));
  withExamples(
    withDryRun(command),
    "rollcall create token -c prod --role worker --label pool=gpu",
    "rollcall create token -c prod --role control-plane --prepare -o cloud-init >user-data.yaml",
  );
}
