import { createCipheriv, createDecipheriv, createHmac, hash, hkdfSync, timingSafeEqual } from "node:crypto";

type Bytes = ArrayBuffer | Uint8Array;

interface Key {
  secret: Uint8Array;
}

interface Derivation {
  salt: Uint8Array;
  info: Uint8Array;
}

interface Cipher {
  iv: Uint8Array;
  additionalData: Uint8Array;
}

const TAG_BYTES = 16;

const bytes = (data: Bytes): Uint8Array => (data instanceof Uint8Array ? data : new Uint8Array(data));
const buffer = (...parts: Uint8Array[]): ArrayBuffer => new Uint8Array(Buffer.concat(parts)).buffer;
const hmac = ({ secret }: Key, data: Bytes): Buffer => createHmac("sha256", secret).update(bytes(data)).digest();
const derive = ({ salt, info }: Derivation, { secret }: Key, bits: number): ArrayBuffer =>
  hkdfSync("sha256", secret, salt, info, bits / 8);

/**
 * The Web Crypto calls that Rollcall makes: SHA-256, HMAC, HKDF and AES-GCM.
 * Node's own run on a thread pool, and so finish in an order that no seed decides.
 */
export const subtle = {
  timingSafeEqual,
  digest: async (_: unknown, data: Bytes) => buffer(hash("sha256", bytes(data), "buffer")),
  async importKey(format: string, data: Bytes): Promise<Key> {
    // age then works X25519 out by itself.
    if (format !== "raw") throw new DOMException("Only raw keys are simulated.", "NotSupportedError");
    return { secret: bytes(data) };
  },
  deriveBits: async (how: Derivation, key: Key, bits: number) => derive(how, key, bits),
  deriveKey: async (how: Derivation, key: Key): Promise<Key> => ({ secret: bytes(derive(how, key, 256)) }),
  sign: async (_: unknown, key: Key, data: Bytes) => buffer(hmac(key, data)),
  verify: async (_: unknown, key: Key, signature: Bytes, data: Bytes) => hmac(key, data).equals(bytes(signature)),

  async encrypt({ iv, additionalData }: Cipher, key: Key, data: Bytes): Promise<ArrayBuffer> {
    const cipher = createCipheriv("aes-256-gcm", key.secret, iv).setAAD(additionalData);
    return buffer(cipher.update(bytes(data)), cipher.final(), cipher.getAuthTag());
  },

  async decrypt({ iv, additionalData }: Cipher, key: Key, data: Bytes): Promise<ArrayBuffer> {
    const decipher = createDecipheriv("aes-256-gcm", key.secret, iv).setAAD(additionalData);
    decipher.setAuthTag(bytes(data).subarray(-TAG_BYTES));
    return buffer(decipher.update(bytes(data).subarray(0, -TAG_BYTES)), decipher.final());
  },
};
