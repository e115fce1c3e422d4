// @peculiar/x509 needs this loaded first.
import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { Name, Pkcs10CertificateRequestGenerator } from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** A new key, and a PEM request to certify it. Kubernetes reads the user from CN, and the groups from O. */
export async function newSigningRequest(user: string, groups: string[]): Promise<{ key: KeyObject; request: string }> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  // Typed values, since the library reads escapes and hex in plain ones.
  const name = new Name([...groups.map((group) => ({ O: [{ utf8String: group }] })), { CN: [{ utf8String: user }] }]);
  const request = await Pkcs10CertificateRequestGenerator.create({ name, keys, signingAlgorithm: ALGORITHM });
  return { key: KeyObject.from(keys.privateKey), request: `${request.toString("pem")}\n` };
}
