/** For a refusal that names a node in the way, which a thief may have put there. */
export function cureForImpostor({ tokenId }: { tokenId: string | null }): string {
  if (tokenId === null) return "";
  return ` Join token ${tokenId} let that node in. If it is an impostor, delete it and that token, and bind the next token to a cloud account.`;
}
