import { useEffect, useState } from "react";

import type { Decide } from "../../generated/Decide";
import { toast, toastError } from "../design/toast";
import { count } from "../text/format";
import { request } from "../transport";

const INERT_MS = 500;

/** False until half a second after `shown` was drawn or last changed, and while it is undefined. */
export function useArmed(shown: string | undefined): boolean {
  const [armedFor, setArmedFor] = useState<string>();
  useEffect(() => {
    let timer: number | undefined;
    // A hidden window draws no frame, so the wait starts only once the call can be seen.
    const frame = requestAnimationFrame(
      () => (timer = window.setTimeout(() => setArmedFor(shown), INERT_MS)),
    );
    return () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
      setArmedFor(undefined);
    };
  }, [shown]);
  return shown !== undefined && armedFor === shown;
}

/** Sends the answer and says what came of it. Resolves to whether every call took it. */
export async function answer(
  decide: Decide,
  what = count(decide.approval_ids.length, "call"),
): Promise<boolean> {
  try {
    const [first, ...others] = await request("decide", decide);
    const done = decide.outcome === "allow" ? "approved" : "denied";
    if (!first) toast(`You ${done} ${what}`, decide.outcome === "allow" ? "allow" : "neutral");
    else toast(`${count(others.length + 1, "call")} not ${done}: ${first.error.message}`, "deny");
    return !first;
  } catch (error) {
    toastError(error);
    return false;
  }
}
