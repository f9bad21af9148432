// The page's way to a shared desk, when a browser shows it.

import type { DeskEvent } from "../../generated/DeskEvent";

const PROTOCOL = "1";
const RECONNECT_MS = 2000;

export const isInBrowser = !("__TAURI_INTERNALS__" in window);

/** Rejects with an `ApiError`, as the window's own command does. */
export async function post<Reply>(path: string, body: unknown): Promise<Reply> {
  const headers = { "content-type": "application/json", "sayso-protocol": PROTOCOL };
  const reply = await fetch(`/v1/${path}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(
    () => {
      throw Object.assign(new Error("The shared desk cannot be reached."), { code: "unavailable" });
    },
  );
  // Without a token, the same address shows how to sign in.
  if (reply.status === 401 || reply.status === 429) location.reload();
  const json: unknown = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(), json);
  return json as Reply;
}

/** Each connection starts with both kinds of change, so none is missed across a cut. */
export function follow(tell: (event: DeskEvent) => void): void {
  const source = new EventSource("/v1/page-events");
  source.onmessage = ({ data }: MessageEvent<string>) => tell(JSON.parse(data) as DeskEvent);
  source.onerror = () => {
    source.close();
    // The next request fails, and the page says why.
    tell({ kind: "changed" });
    setTimeout(() => follow(tell), RECONNECT_MS);
  };
}

/** A notice's link ends in `#call=ID`. */
export function followLinks(tell: (event: DeskEvent) => void): void {
  const show = () => {
    const id = /^#call=(\d+)$/.exec(location.hash)?.[1];
    if (!id) return;
    history.replaceState(null, "", "/");
    tell({ kind: "show", call: Number(id) });
  };
  addEventListener("hashchange", show);
  show();
}

export async function signOut(): Promise<void> {
  await post("sign-out", {});
  location.reload();
}
