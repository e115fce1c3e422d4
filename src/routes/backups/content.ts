export const ageFile = {
  description: "A gzipped tar file, encrypted with age",
  content: { "application/octet-stream": { schema: { type: "string", format: "binary" } } },
} as const;

export const ageFileHeaders = { "content-type": "application/octet-stream" };
