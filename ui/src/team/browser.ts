// The page's way to a shared desk, when a browser shows it.

import type { ApiError } from "../../generated/ApiError";
import type { DeskEvent } from "../../generated/DeskEvent";

const PROTOCOL = "1";
const RECONNECT_MS = 2000;

export const isInBrowser = !("__TAURI_INTERNALS__" in window);

export async function post<Reply>(path: string, body: unknown): Promise<Reply> {
  const headers = { "content-type": "application/json", "sayso-protocol": PROTOCOL };
  const unreachable = () => Promise.reject(new Error("The shared desk cannot be reached."));
  const options = { method: "POST", headers, body: JSON.stringify(body) };
  const reply = await fetch(`/v1/${path}`, options).catch(unreachable);
  // Without a token, the same address shows how to sign in.
  if (reply.status === 401 || reply.status === 429) location.reload();
  // A proxy in front of a desk that is down answers with a page of its own.
  const json: unknown = await reply.json().catch(unreachable);
  if (!reply.ok) throw new Error((json as ApiError).message);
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
