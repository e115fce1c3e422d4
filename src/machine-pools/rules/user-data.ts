import { type Document, isMap, isScalar, isSeq, parseDocument, visit } from "yaml";
import { decodeText, parseDocuments } from "../../lib/documents/index.ts";
import { Problem } from "../../lib/problem.ts";

const HEADER = "#cloud-config";
const SETTINGS_FILE = "/etc/rollcall/agent.conf";
const INSTALLER = "/run/rollcall-agent.sh";

function invalid(fault: string): Problem {
  return new Problem("invalid_template", `The template's user-data ${fault}`);
}

function checkSyntax(text: string): void {
  let documents: unknown[];
  try {
    documents = parseDocuments(text);
  } catch (error) {
    throw error instanceof Problem ? invalid(`cannot be read. ${error.message}`) : error;
  }
  if (documents.length > 1) throw invalid("has several YAML documents, and cloud-init reads one.");
}

const isEmpty = (node: unknown): boolean =>
  node === null || node === undefined || (isScalar(node) && /^(|~|null)$/.test(String(node.value)));

/** Every scalar stays as it was typed, so that cloud-init reads the owner's part as it would have. */
function parseOwn(given: string | undefined): Document {
  const text = decodeText(new TextEncoder().encode(given ?? "")).trimStart();
  if (/^(#!|Content-Type:|#include|#cloud-(boothook|config-)|## ?template)/i.test(text)) {
    throw invalid("must be a plain cloud-config, so that Rollcall can add to it. Put a script under its runcmd.");
  }
  const body = text.replace(/^#cloud-config[ \t]*(?=\n|$)/, "");
  checkSyntax(body);
  const document: Document = parseDocument(body, { schema: "failsafe", logLevel: "silent" });
  if (document.errors.length > 0) throw invalid("must be one YAML document.");
  if (isEmpty(document.contents)) document.contents = document.createNode({});
  if (!isMap(document.contents)) throw invalid("must be a map of cloud-config's keys, such as packages or runcmd.");
  return document;
}

function append(document: Document, key: string, items: unknown[]): void {
  if (isEmpty(document.get(key, true))) document.set(key, document.createNode([]));
  const list = document.get(key);
  if (!isSeq(list)) throw invalid(`must have ${key} as a list, since Rollcall adds to it.`);
  for (const item of items) {
    const node = document.createNode(item, { flow: Array.isArray(item) });
    visit(node, {
      Scalar(place, scalar) {
        if (place !== "key") scalar.type = String(scalar.value).includes("\n") ? "BLOCK_LITERAL" : "QUOTE_DOUBLE";
      },
    });
    list.add(node);
  }
}

/** The owner's cloud-config with the agent's installation added. The owner's commands run first. */
export function userDataFor(own: string | undefined, url: string, settings: Record<string, string>): string {
  const document = parseOwn(own);
  const content = Object.entries({ ...settings, ROLLCALL_URL: url }).map(([name, value]) => `${name}=${value}\n`);
  const via =
    settings.ROLLCALL_PROXY || settings[url.startsWith("https:") ? "ROLLCALL_HTTPS_PROXY" : "ROLLCALL_HTTP_PROXY"];
  const direct = !settings.ROLLCALL_PROXY && settings.ROLLCALL_NO_PROXY;
  const proxy = via ? ["--proxy", via, ...(direct ? ["--noproxy", direct] : [])] : [];
  // User-data runs once, so the download outwaits a network that is not up yet.
  const patiently = ["--retry", "100", "--retry-delay", "6", "--retry-all-errors"];
  append(document, "write_files", [{ path: SETTINGS_FILE, permissions: "0600", content: content.join("") }]);
  append(document, "runcmd", [
    ["curl", "-fsSL", ...patiently, ...proxy, "-o", INSTALLER, `${url}/agent`],
    ["sh", INSTALLER],
  ]);
  return `${HEADER}\n${document.toString({ lineWidth: 0 }).trimStart()}`;
}
