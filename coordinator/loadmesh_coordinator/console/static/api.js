// The token lives in this tab's session storage and travels only in a header. No cookie is ever set.
const KEY = "loadmesh-token";

export const session = {
  get token() { return sessionStorage.getItem(KEY); },
  begin: (token) => sessionStorage.setItem(KEY, token),
  end: () => sessionStorage.removeItem(KEY),
};

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function call(path, { method = "GET", body } = {}) {
  const headers = { Authorization: `Bearer ${session.token}`, ...(body && { "Content-Type": "application/json" }) };
  const request = { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(20_000) };
  const response = await fetch(`api/v1/${path}`, request).catch(() => {
    throw new Error("The coordinator does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `The coordinator answered with status ${response.status}.`);
}

export const get = async (path) => (await call(path)).json();
export const post = async (path, body) => (await call(path, { method: "POST", body })).json();
export const put = (path, body) => call(path, { method: "PUT", body });
