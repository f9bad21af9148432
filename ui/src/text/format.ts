/** Groups thousands. `toLocaleString` would load locale data before the first frame. */
export function number(value: number): string {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function count(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** The last name in a Unix or Windows path. */
export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

/** `mcp__github__create_issue` as `github · create_issue`. */
export function toolLabel(tool: string): string {
  return tool.replace(/^mcp__(.+?)__/, "$1 · ");
}
