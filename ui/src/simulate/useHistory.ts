import { useEffect, useState } from "react";

import type { OpenSimulation } from "../../generated/OpenSimulation";
import { messageOf } from "../design/toast";
import { request } from "../transport";

const PROGRESS_EVERY_MS = 200;

interface Opened {
  choice?: OpenSimulation;
  history?: number;
  error?: string;
  progress?: [number, number];
}

/** Keeps the chosen history open while the screen is. A new object reads it again. */
export function useHistory(choice: OpenSimulation): Opened {
  const [opened, setOpened] = useState<Opened>({});
  useEffect(() => {
    let isWanted = true;
    let isReading = true;
    const opening = request("open_simulation", choice);
    const showProgress = (progress: [number, number]) =>
      isWanted && isReading && setOpened({ choice, progress });
    const timer = setInterval(
      () => void request("simulation_progress", {}).then(showProgress, () => {}),
      PROGRESS_EVERY_MS,
    );
    void opening
      .then(
        (history) => ({ history }),
        (error) => ({ error: messageOf(error) }),
      )
      .then((outcome) => {
        isReading = false;
        clearInterval(timer);
        if (isWanted) setOpened({ choice, ...outcome });
      });
    return () => {
      isWanted = false;
      opening.then((history) => request("close_simulation", { history })).catch(() => {});
    };
  }, [choice]);
  return opened.choice === choice ? opened : {};
}
