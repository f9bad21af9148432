// The page's one way to the desk: requests, and events that say when to ask again.

import { invoke } from "@tauri-apps/api/core";
import { listen } from "@tauri-apps/api/event";

import type { ApiError } from "../generated/ApiError";
import type { DeskEvent } from "../generated/DeskEvent";
import type { Replies } from "../generated/Replies";
import type { Request } from "../generated/Request";
import { follow, followLinks, isInBrowser, post } from "./team/browser";

export type Operation = Request["op"];
export type Arguments<Op extends Operation> = Extract<Request, { op: Op }>["args"];
export type Reply<Op extends Operation> = Replies[Op];

export async function request<Op extends Operation>(op: Op, args: Arguments<Op>): Promise<Reply<Op>> {
  try {
    if (isInBrowser) return await post<Reply<Op>>(`ops/${op}`, args);
    return await invoke<Reply<Op>>("request", { request: { op, args } });
  } catch (error) {
    throw new Error(typeof error === "string" ? error : (error as ApiError).message);
  }
}

const listeners = new Set<(event: DeskEvent) => void>();

/** Resolves once events arrive, so that no change after a first request is missed. */
export async function connect(): Promise<void> {
  const tell = (event: DeskEvent) => listeners.forEach((listener) => listener(event));
  if (isInBrowser) [follow, followLinks].forEach((start) => start(tell));
  else await listen<DeskEvent>("desk", ({ payload }) => tell(payload));
}

/** Returns the function that stops listening. */
export function onEvent(listener: (event: DeskEvent) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}
