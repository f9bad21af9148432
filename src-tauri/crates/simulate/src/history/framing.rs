//! Where one record ends and the next begins: in JSON Lines, in server-sent events and in a JSON document.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3, memmem, memrchr};
use serde::de::IgnoredAny;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const DATA: &[u8] = b"data:";
/// A first line that is whole and shorter than this holds no list worth splitting.
const SHORT_LINE_BYTES: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// JSON Lines or server-sent events.
    Lines,
    /// Objects that may span or share lines, alone or in a list.
    Document,
}

/// One record's bytes within a chunk.
#[derive(Debug, PartialEq, Eq)]
pub struct Frame {
    pub range: Range<usize>,
    /// How many lines of the chunk come before it.
    pub line: u32,
}

fn bare(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii()
}

fn is_event_field(line: &[u8]) -> bool {
    [&b"event:"[..], b"id:", b"retry:", b":"].iter().any(|field| line.starts_with(field))
}

/// Whether this start of an object is followed by a list of records.
fn opens_list(start: &[u8]) -> bool {
    let key = start.trim_ascii_end().strip_suffix(b":").unwrap_or_default().trim_ascii_end();
    key.ends_with(br#""data""#) || key.ends_with(br#""events""#)
}

impl Framing {
    /// By a file's first bytes. `None` if they are neither JSON nor events.
    pub fn of(start: &[u8]) -> Option<Self> {
        let start = bare(start);
        let (first, rest) = start.split_at(memchr(b'\n', start).unwrap_or(start.len()));
        let is_document = match start.split_first()? {
            (b'[' | b'{', _) if first.len() < SHORT_LINE_BYTES && is_json(first) => false,
            (b'[', list) if matches!(list.trim_ascii_start().first(), Some(b'{' | b']')) => true,
            (b'{', _) => match first.trim_ascii_end().last() {
                _ if memchr(b'[', first).is_some_and(|at| at < 16 && opens_list(&first[..at])) => true,
                Some(b'{' | b',' | b'[') => !rest.starts_with(b"\n{"),
                _ => false,
            },
            _ if start.starts_with(DATA) || is_event_field(start) => false,
            _ => return None,
        };
        Some(if is_document { Self::Document } else { Self::Lines })
    }

    /// For a file that starts with something else, such as a comment or the headers of a response.
    pub fn after_preamble(start: &[u8]) -> Self {
        let is_json = |at: &usize| matches!(start.get(at + 1), Some(b'{' | b'['));
        memchr_iter(b'\n', start).find(is_json).and_then(|at| Self::of(&start[at..])).unwrap_or(Self::Lines)
    }

    /// How many of these bytes hold whole records.
    pub fn whole(self, bytes: &[u8]) -> usize {
        if self == Self::Document {
            return objects(bytes, |_| {});
        }
        let Some(end) = memrchr(b'\n', bytes) else { return 0 };
        let last_line = memrchr(b'\n', &bytes[..end]).map_or(0, |at| at + 1);
        if !bytes[last_line..].starts_with(DATA) || is_json(&bytes[last_line + DATA.len()..end]) {
            return end + 1;
        }
        // The event's data may go on in the next line.
        let blank_line = |gap: &[u8]| memmem::rfind(bytes, gap).map(|at| at + gap.len());
        blank_line(b"\n\n").max(blank_line(b"\n\r\n")).unwrap_or(if bytes.starts_with(b"{") {
            end + 1
        } else {
            0
        })
    }

    /// Finds the records, and returns the number of lines.
    pub fn split(self, bytes: &[u8], mut each: impl FnMut(Frame)) -> u32 {
        let lines_in = |bytes| memchr_iter(b'\n', bytes).count() as u32;
        let (mut line, mut at) = (0, 0);
        if self == Self::Document {
            let mut found = |range: Range<usize>| {
                line += lines_in(&bytes[at..range.start]);
                at = range.start;
                each(Frame { range, line });
            };
            let whole = objects(bytes, &mut found);
            (whole < bytes.len()).then(|| found(whole..bytes.len()));
            return lines_in(bytes);
        }
        let line_end = |from: usize| memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |end| from + end + 1);
        while at < bytes.len() {
            let (mut end, mut lines) = (line_end(at), 1);
            let text = bare(&bytes[at..end]);
            let goes_on = |end: usize| bytes[end..].starts_with(DATA);
            if goes_on(end) && text.strip_prefix(DATA).is_some_and(|data| !is_json(data)) {
                while goes_on(end) {
                    (end, lines) = (line_end(end), lines + 1);
                }
            }
            if !text.is_empty() && !is_event_field(text) && text != DATA {
                each(Frame { range: at..end, line });
            }
            (at, line) = (end, line + lines);
        }
        line
    }
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// A frame's JSON.
pub fn content(frame: &[u8]) -> Cow<'_, [u8]> {
    let frame = bare(frame);
    if !frame.starts_with(DATA) {
        return frame.into();
    }
    let lines = frame.split(|byte| matches!(byte, b'\n' | b'\r')).filter_map(|line| line.strip_prefix(DATA));
    lines.map(<[u8]>::trim_ascii).collect::<Vec<_>>().join(&b'\n').into()
}

/// Finds the outermost objects that are no wrappers of a list, and returns where an unfinished one starts.
fn objects(bytes: &[u8], mut each: impl FnMut(Range<usize>)) -> usize {
    let (mut start, mut depth, mut at) = (0, 0usize, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            // An object at the margin follows one that was cut off.
            b'{' if depth == 0 || bytes[at - 1] == b'\n' => {
                (depth > 0).then(|| each(start..at));
                (start, depth) = (at, 1);
            }
            _ if depth == 0 => {}
            b'[' if depth == 1 && opens_list(&bytes[start..at]) => depth = 0,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => {
                depth -= 1;
                (depth == 0).then(|| each(start..at + 1));
            }
            b'"' => loop {
                let rest = bytes.get(at + 1..).unwrap_or_default();
                let Some(next) = memchr3(b'"', b'\\', b'\n', rest) else { return start };
                at += 1 + next;
                if bytes[at] != b'\\' {
                    break;
                }
                at += 1;
            },
            _ => {}
        }
        at += 1;
    }
    if depth > 0 { start } else { bytes.len() }
}
