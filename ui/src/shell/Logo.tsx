export function Logo({ size }: { size: number }) {
  return (
    <svg width={size} height={size} viewBox="4 4 56 56" aria-hidden>
      <path
        fill="#4f5ad4"
        d="M20 4h24a16 16 0 0 1 16 16v24a16 16 0 0 1-16 16H7a3 3 0 0 1-3-3V20A16 16 0 0 1 20 4z"
      />
      <path
        fill="none"
        stroke="#fff"
        strokeWidth="6.5"
        strokeLinecap="round"
        strokeLinejoin="round"
        d="m19.5 33 9 9L45 23"
      />
    </svg>
  );
}
