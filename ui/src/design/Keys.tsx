const ON_MAC = navigator.userAgent.includes("Mac OS");
const LABELS: Record<string, string> = {
  Ctrl: ON_MAC ? "⌘" : "Ctrl",
  Control: "Ctrl",
  ArrowDown: "↓",
  ArrowUp: "↑",
  Escape: "Esc",
};

export function Keys({ keys, decorative }: { keys: string; decorative?: boolean }) {
  return (
    <span className="keys" aria-hidden={decorative}>
      {keys.split("+").map((key) => (
        <kbd key={key}>{LABELS[key] ?? key}</kbd>
      ))}
    </span>
  );
}
