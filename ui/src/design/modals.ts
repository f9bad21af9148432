import { create } from "zustand";

/** The ids of the open modals, the topmost last. */
export const useModals = create<{ open: string[] }>(() => ({ open: [] }));
