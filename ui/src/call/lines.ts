export interface Line {
  text: string;
  /** Where the text starts in the whole, in UTF-16 units. */
  offset: number;
  /** Absent on the later pieces of a long line. */
  number?: number;
  change?: "added" | "removed";
  /** A changed line in pieces, with those marked that its counterpart lacks. */
  words?: { text: string; differs: boolean }[];
  /** Stands for lines that are not drawn one by one. */
  gap?: string;
}

const PIECE = 640;
const BLANK_RUN = 4;
const PADDING = /[ \t]*/y;

/** Where to cut a long line: never inside padding, which is drawn as one mark, nor inside a character. */
function endOfPiece(text: string, start: number): number {
  if (text.length - start <= PIECE) return text.length;
  PADDING.lastIndex = start + PIECE;
  PADDING.test(text);
  return PADDING.lastIndex + Number((text.codePointAt(PADDING.lastIndex - 1) ?? 0) > 0xffff);
}

/** Splits text into lines short enough to draw. A run of blank lines becomes one that counts them. */
export function toLines(whole: string, firstNumber = 1, change?: Line["change"]): Line[] {
  const texts = whole.split("\n");
  if (texts.length > 1 && texts.at(-1) === "") texts.pop();
  const lines: Line[] = [];
  let offset = 0;
  let blanks = 0;
  texts.forEach((text, index) => {
    const number = firstNumber + index;
    blanks = /[^ \t]/.test(text) ? 0 : blanks + 1;
    if (blanks >= BLANK_RUN) {
      lines.length -= blanks === BLANK_RUN ? BLANK_RUN - 1 : 1;
      lines.push({ text: "", offset, number: number - blanks + 1, change, gap: `${blanks} blank lines` });
    } else {
      let start = 0;
      do {
        const end = endOfPiece(text, start);
        lines.push({
          text: text.slice(start, end),
          offset: offset + start,
          number: start ? undefined : number,
          change,
        });
        start = end;
      } while (start < text.length);
    }
    offset += text.length + 1;
  });
  return lines;
}

const COLUMNS = 80;

export function rowsOf(line: Line): number {
  return Math.max(1, Math.ceil(Math.min(line.text.length, PIECE) / COLUMNS));
}

function countWithin(rows: number, lineAt: (index: number) => Line | undefined): number {
  let count = 0;
  for (let line; rows > 0 && (line = lineAt(count)); count++) rows -= rowsOf(line);
  return count;
}

/** How many lines to show from each end, or nothing if all fit in about `rows` rows. */
export function fold(lines: Line[], rows: number): { head: number; tail: number } | undefined {
  const head = countWithin(rows * 0.7, (index) => lines[index]);
  const tail = countWithin(rows * 0.3, (index) => lines.at(-1 - index));
  return head + tail + 2 < lines.length ? { head, tail } : undefined;
}
