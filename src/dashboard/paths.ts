type Query = Record<string, string | number | undefined>;

function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([key, value]): [string, string][] => (value ? [[key, `${value}`]] : []));
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`;
}

const home = "/dashboard";

export const paths = {
  home,
  signIn: (next?: string) => withQuery(`${home}/sign-in`, { next: next === home ? undefined : next }),
  search: `${home}/search`,
  signOut: `${home}/sign-out`,
  asset: ({ name }: { name: string }) => `${home}/assets/${name}`,
  cluster: (cluster: string, query: Query = {}) => withQuery(`${home}/clusters/${cluster}`, query),
  events: (cluster: string, query: Query = {}) => withQuery(`${home}/clusters/${cluster}/events`, query),
  node: (cluster: string, name: string, query: Query = {}) =>
    withQuery(`${home}/clusters/${cluster}/nodes/${name}`, query),
};
