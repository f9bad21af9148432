import { type RefObject, useEffect } from "react";

/** A screen reader names the selected row only while its list has the focus, so the list takes it when nothing has. */
export function useListFocus(list: RefObject<HTMLElement | null>, selected: unknown): void {
  useEffect(() => {
    if (selected !== undefined && document.activeElement === document.body)
      list.current?.focus({ preventScroll: true });
  }, [list, selected]);
}
