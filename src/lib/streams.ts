/** All of a stream's bytes, or nothing as soon as there are more than `maxBytes`. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
): Promise<Uint8Array<ArrayBuffer> | undefined> {
  // One buffer that doubles: a list of parts costs a hundred times their size if they come a byte at a time.
  let bytes = new Uint8Array(0);
  let size = 0;
  for await (const part of stream ?? []) {
    const needed = size + part.byteLength;
    if (needed > maxBytes) return undefined;
    if (needed > bytes.length)
      bytes = new Uint8Array(bytes.buffer.transferToFixedLength(Math.min(2 * needed, maxBytes)));
    bytes.set(part, size);
    size = needed;
  }
  return bytes.subarray(0, size);
}
