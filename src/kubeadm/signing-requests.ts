import type { Requested } from "./rules/serving-requests.ts";

/** What a certificate request asks for. It is PEM, in base64. Nothing, if it can be read in more than one way. */
export async function readRequested(encoded: string): Promise<Requested | undefined> {
  // On first use, since most isolates never need it. The library needs the first loaded before it.
  await import("reflect-metadata");
  const { Pkcs10CertificateRequest, SubjectAlternativeNameExtension } = await import("@peculiar/x509");
  try {
    const pem = atob(encoded);
    // Of several blocks, Kubernetes might sign another than the one that was read here.
    if (!/^-----BEGIN CERTIFICATE REQUEST-----\n[A-Za-z0-9+/=\n]+-----END CERTIFICATE REQUEST-----\n?$/.test(pem))
      return undefined;
    const { subjectName, extensions, attributes } = new Pkcs10CertificateRequest(pem);
    // The same goes for a second list of extensions.
    if (attributes.length > 1 || attributes.some(({ values }) => values.length > 1)) return undefined;
    const alternatives = extensions.filter((extension) => extension instanceof SubjectAlternativeNameExtension);
    return {
      commonNames: subjectName.getField("CN"),
      organisations: subjectName.getField("O"),
      names: alternatives.flatMap(({ names }) => names.toJSON()),
    };
  } catch {
    return undefined;
  }
}
