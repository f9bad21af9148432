//! Reads a file in chunks of whole records, which any thread may then work on.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use super::claude_code::SessionStart;
use super::framing::Framing;
use super::sources::SourceFile;

/// Small enough to stay in a core's cache while it is searched.
const CHUNK_BYTES: usize = 256 * 1024;
pub const MAX_RECORD_BYTES: usize = 64 * 1024 * 1024;

pub struct Chunk {
    pub offset: u64,
    /// How much of the buffer is the chunk.
    pub length: usize,
    pub framing: Framing,
    /// A line beyond the limit was passed over right before it.
    pub follows_long_line: bool,
    pub is_last: bool,
    pub start: Option<Arc<SessionStart>>,
}

#[derive(Default)]
pub struct Chunker {
    file: Option<File>,
    framing: Option<Framing>,
    /// Server-sent events may.
    ends_lines_with_return: bool,
    offset: u64,
    /// The start of a record that the last chunk did not hold whole.
    carried: Vec<u8>,
    is_done: bool,
    pub start: Option<Arc<SessionStart>>,
}

impl Chunker {
    /// Fills the start of `buffer`. After an error, the file has no more chunks.
    pub fn next(&mut self, source: &SourceFile, buffer: &mut Vec<u8>) -> io::Result<Option<Chunk>> {
        if std::mem::replace(&mut self.is_done, true) {
            return Ok(None);
        }
        let mut file = self.file.take().map_or_else(|| source.open(), Ok)?;
        let (mut filled, mut follows_long_line) = (self.carried.len(), false);
        buffer.splice(..filled.min(buffer.len()), std::mem::take(&mut self.carried));
        let (framing, length, is_last) = loop {
            let wanted = (2 * filled).clamp(CHUNK_BYTES, MAX_RECORD_BYTES).max(filled + 1);
            filled = fill(&mut file, buffer, filled, wanted)?;
            let bytes = &mut buffer[..filled];
            let has = |byte| memchr::memchr(byte, bytes).is_some();
            self.ends_lines_with_return |= self.framing.is_none() && !has(b'\n') && has(b'\r');
            if self.ends_lines_with_return {
                bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            }
            let framing = match self.framing.or_else(|| Framing::of(bytes)) {
                Some(framing) => framing,
                None if !source.is_expected => return Ok(None),
                None if matches!(bytes, [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, ..]) => {
                    return Err(io::Error::other("the file is UTF-16; save it as UTF-8"));
                }
                None => Framing::after_preamble(bytes),
            };
            self.framing = Some(framing);
            match if filled < wanted { filled } else { framing.whole(bytes) } {
                0 if filled >= MAX_RECORD_BYTES => {
                    filled = self.pass_line(&mut file, buffer, filled)?;
                    follows_long_line = true;
                    break (framing, 0, false);
                }
                0 if filled == wanted => {}
                length => break (framing, length, filled < wanted),
            }
        };
        if self.start.is_none() {
            self.start = SessionStart::find(&buffer[..length], &source.path).map(Arc::new);
        }
        let start = self.start.clone();
        let chunk = Chunk { offset: self.offset, length, framing, follows_long_line, is_last, start };
        self.offset += length as u64;
        self.carried = buffer[length..filled].to_vec();
        (self.file, self.is_done) = ((!is_last).then_some(file), is_last);
        Ok(Some(chunk))
    }

    /// Drops the line that the buffer starts with, and returns how much of what follows it is in the buffer.
    fn pass_line(&mut self, file: &mut File, buffer: &mut Vec<u8>, mut filled: usize) -> io::Result<usize> {
        while filled > 0 {
            if let Some(end) = memchr::memchr(b'\n', &buffer[..filled]) {
                buffer.copy_within(end + 1..filled, 0);
                self.offset += end as u64 + 1;
                return Ok(filled - end - 1);
            }
            self.offset += filled as u64;
            filled = fill(file, buffer, 0, CHUNK_BYTES)?;
        }
        Ok(0)
    }
}

/// Reads until `wanted` bytes are there or the file ends.
fn fill(file: &mut File, buffer: &mut Vec<u8>, mut filled: usize, wanted: usize) -> io::Result<usize> {
    if buffer.len() < wanted {
        buffer.resize(wanted, 0);
    }
    while filled < wanted {
        match file.read(&mut buffer[filled..wanted]) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
