import { describe, expect, it } from "vitest";
import { callOnMachine } from "../../support/pretend-machine.ts";

const DAY = 86_400;
const NOW = 2_000_000_000;
const controlPlane = {
  "state/registration": "role=control-plane\nname=cp1",
  "state/membership": "state=joined\naction=init",
};

describe("a node's certificates", () => {
  const PREPARE = `cd "$ROOT"; KUBE_DIR=etc KUBELET_CONF=etc/kubelet.conf KUBELET_PKI=none; mkdir -p "$KUBE_DIR/pki"
    certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout /dev/null -days "$1" 2>/dev/null; }
    embed() { echo "    client-certificate-data: $(certify "$1" | base64 -w0)" >"$KUBE_DIR/$2"; }
    certify 3650 >"$KUBE_DIR/pki/ca.crt"; certify 30 >"$KUBE_DIR/pki/apiserver.crt"; embed 20 scheduler.conf; embed 10 kubelet.conf
    echo damaged >"$KUBE_DIR/admin.conf"`;
  const read = async (code) => {
    const list = JSON.parse(
      await callOnMachine(controlPlane, `${PREPARE}\n${code}\nrefresh_certificates; certificates_json`),
    );
    const daysOf = ({ issuedAt, expiresAt }) => Math.round((expiresAt - issuedAt) / 1000 / DAY);
    return list.map((one) => `${one.name} ${one.kind} ${daysOf(one)}${one.externallyManaged ? " external" : ""}`);
  };

  it("are read from PEM files and kubeconfigs, and are external without their CA's key", async () => {
    expect(await read("")).toEqual([
      "ca ca 3650",
      "apiserver leaf 30 external",
      "scheduler.conf leaf 20 external",
      "kubelet-client kubelet 10",
    ]);
  });

  it.each([
    ["before", "-600", 20],
    ["after", "+600", 40],
  ])("count as the program has them, which started %s a renewal", async (_, offset, days) => {
    const renewal = `touch "$KUBE_DIR/pki/ca.key"; refresh_certificates; embed 40 scheduler.conf
      started_at() { echo $(($(date +%s) ${offset})); }`;
    expect(await read(renewal)).toContain(`scheduler.conf leaf ${days}`);
  });
});

describe("a control-plane node", () => {
  async function repairsItself({ daysLeft, files, caDaysLeft = 3000, external = false }) {
    const line = (name, kind, left, life, isExternal) =>
      [name, kind, NOW + (left - life) * DAY, NOW + left * DAY, isExternal].join(";");
    const certificates = [
      "stamp=",
      line("ca", "ca", caDaysLeft, 3650, false),
      line("apiserver", "leaf", daysLeft, 365, external),
    ];
    const code = `date() { echo ${NOW}; }; is_kubeadms_node() { :; }; local_apiserver() { echo https://c; }
      may_repair_itself && boolean needs_repair || echo false`;
    return JSON.parse(
      await callOnMachine({ ...controlPlane, "state/certificates": certificates.join("\n"), ...files }, code),
    );
  }

  const third = { "state/apiservers": "urls=https://c,https://a,https://b" };
  const adopted = { "state/membership": "state=joined\naction=none" };
  const told = (value) => ({ "state/registration": `role=control-plane\nrenewCertificates=${value}` });

  it.each([
    ["with over a tenth of the life left", { daysLeft: 37 }, false],
    ["with under a tenth", { daysLeft: 36 }, true],
    ["before two others have had their turn", { daysLeft: 30, files: third }, false],
    ["after that", { daysLeft: 29, files: third }, true],
    ["after expiry", { daysLeft: -400 }, true],
    ["whose leaf was made while its clock was ahead", { daysLeft: 900 }, true],
    ["whose clock is outside its CA's life", { daysLeft: -400, caDaysLeft: -1 }, false],
    ["with an external CA", { daysLeft: 1, external: true }, false],
    ["that has just tried", { daysLeft: 1, files: { "state/repaired-at": `${NOW - 60}` } }, false],
    ["that was adopted", { daysLeft: 1, files: adopted }, false],
    ["that was adopted, and told to", { daysLeft: 1, files: { ...adopted, ...told(true) } }, true],
    ["that was told not to", { daysLeft: 1, files: told(false) }, false],
  ])("%s renews by itself: %j, %s", async (_, facts, isSo) => {
    expect(await repairsItself(facts)).toBe(isSo);
  });
});
