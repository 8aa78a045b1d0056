// Calls to the server. The token is kept for this origin alone; a cookie would go to every port.

const TOKEN = "basketwatch-token";

export class ApiError extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
    this.worthRetrying = [0, 401, 502, 503, 504].includes(status);
  }
}

export function keepToken(token) {
  localStorage.setItem(TOKEN, token);
}

export async function get(path, signal) {
  return call(path, { signal }, (response) => response.json());
}

export async function post(path, body, signal, read = (response) => response.json()) {
  return call(path, { method: "POST", body: JSON.stringify(body), signal }, read);
}

/** An answer, with the time that the server took for it. */
export async function ask(request, signal) {
  return post("query", request, signal, async (response) => ({
    ...(await response.json()),
    takenMs: Number(response.headers.get("Server-Timing")?.split("dur=")[1]),
  }));
}

export async function downloadCsv(request) {
  const file = await post("query.csv", { ...request, top: "all" }, null, (response) => response.blob());
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `basketwatch-${request.kind}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function call(path, options, read) {
  const token = localStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let response;
  try {
    response = await fetch(`api/${path}`, { ...options, headers });
    if (response.ok) return await read(response);
  } catch {
    throw new ApiError("The server does not answer.", 0);
  }
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(refusal.error ?? `The server answered ${response.status}.`, response.status);
}
