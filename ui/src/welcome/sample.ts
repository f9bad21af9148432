import { refreshQueue, showSession } from "../queue/store";
import { request } from "../transport";

export async function startSample(): Promise<void> {
  await request("start_sample", {});
  await refreshQueue();
  showSession(undefined);
}
