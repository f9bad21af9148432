import {
  FilePen,
  FilePlus,
  FileText,
  Globe,
  type LucideIcon,
  Plug,
  Search,
  Terminal,
  Wrench,
} from "lucide-react";

const ICONS = new Map<string, LucideIcon>([
  ["Bash", Terminal],
  ["PowerShell", Terminal],
  ["Read", FileText],
  ["Edit", FilePen],
  ["MultiEdit", FilePen],
  ["NotebookEdit", FilePen],
  ["Write", FilePlus],
  ["Glob", Search],
  ["Grep", Search],
  ["WebFetch", Globe],
  ["WebSearch", Globe],
]);

export function ToolIcon({ tool }: { tool: string }) {
  const Icon = ICONS.get(tool) ?? (tool.startsWith("mcp__") ? Plug : Wrench);
  return <Icon aria-hidden className="faint" />;
}
