import { Desktop, Window } from "../../tests/support/window.mjs";

/** Opens the real window on a display of its own, until the machine ends. */
export async function openApp(machine) {
  const desktop = await Desktop.start();
  machine.onEnd(() => desktop.stop());
  return Window.open(desktop, machine);
}
