//! Reads past calls on every core. Of each call it keeps its place, its fate and what the caller makes of it.

mod chunks;
mod claude_code;
mod framing;
mod hosted;
mod merge;
mod node;
mod plain;
mod record;
mod sources;
mod spreadsheet;

use std::fs::File;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use ts_rs::TS;

use self::chunks::{Chunk, Chunker};
use self::claude_code::SessionStart;
use self::merge::Batch;
use self::record::Findings;
pub use self::record::{Fate, PastCall};
pub use self::sources::Sources;
use crate::{Error, Result, parallel};

/// Is told how many bytes have been read, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// How the reading went.
#[derive(Debug, Clone, Default, Serialize, TS)]
#[ts(export)]
pub struct Reading {
    /// The files that held a call.
    pub files: u64,
    /// Further records of calls that are counted already.
    pub duplicates: u64,
    /// Calls in the log whose input is gone.
    pub pruned: u64,
    pub skipped_lines: u64,
    /// The first of those lines.
    pub skipped: Vec<SkippedLine>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct SkippedLine {
    pub file: String,
    /// Absent if the file itself cannot be read.
    pub line: Option<u32>,
    pub why: String,
}

impl std::fmt::Display for SkippedLine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.file, self.why)
    }
}

/// Where a call can be read again.
#[derive(Debug, Clone, Copy)]
pub struct Spot {
    offset: u64,
    length: u32,
    file: u32,
    pub line: u32,
    /// Its place among the calls of its record.
    nth: u32,
}

pub struct Entry<T> {
    pub spot: Spot,
    pub fate: Fate,
    pub value: T,
}

pub struct History<T> {
    /// Each call once, in the order of the files.
    pub entries: Vec<Entry<T>>,
    pub reading: Reading,
    sources: Sources,
    starts: Vec<Option<Arc<SessionStart>>>,
}

/// The file that was read from last.
#[derive(Default)]
pub struct OpenFile(u32, Option<File>);

impl<T: Send> History<T> {
    /// Each thread hands `keep` a state of its own.
    pub fn read<S: Default>(
        sources: Sources,
        progress: Progress,
        keep: impl Fn(&mut S, PastCall) -> T + Sync,
    ) -> Result<Self> {
        let files = &sources.files;
        let chunkers: Vec<Mutex<Chunker>> = files.iter().map(|_| Mutex::default()).collect();
        let total = files.iter().map(|file| file.bytes).sum();
        let (untouched, done) = (AtomicUsize::new(0), AtomicU64::new(0));
        let work = || {
            let (mut state, mut buffer, mut batches) = (S::default(), Vec::new(), Vec::new());
            // A thread takes files of its own while there are any, and then helps with the others'.
            let own = std::iter::repeat_with(|| untouched.fetch_add(1, Ordering::Relaxed));
            for at in own.take_while(|at| *at < files.len()).chain(0..files.len()) {
                let chunker = || chunkers[at].lock().unwrap_or_else(PoisonError::into_inner);
                loop {
                    let next = chunker().next(&files[at], &mut buffer);
                    let Some(next) = next.transpose() else { break };
                    batches.push(match next {
                        Err(error) => Batch::failed(at as u32, error.to_string()),
                        Ok(chunk) => {
                            let length = chunk.length as u64;
                            progress(done.fetch_add(length, Ordering::Relaxed) + length, total);
                            read_chunk(at as u32, &chunk, &buffer, |past| keep(&mut state, past))
                        }
                    });
                }
            }
            batches
        };
        let batches = parallel::on_each_core(work).into_iter().flatten().collect();
        let (entries, reading) = merge::merge(batches, &sources);
        if entries.is_empty() {
            let fault = reading.skipped.first().map(|first| format!(". It could not read {first}"));
            return Err(Error::NoCalls {
                places: sources.places.join(", "),
                fault: fault.unwrap_or_default(),
            });
        }
        let start = |chunker: Mutex<Chunker>| chunker.into_inner().ok()?.start;
        Ok(Self { entries, reading, starts: chunkers.into_iter().map(start).collect(), sources })
    }
}

impl<T> History<T> {
    pub fn file_name(&self, spot: Spot) -> String {
        self.sources.files[spot.file as usize].name()
    }

    /// Reads a call again.
    pub fn revisit(&self, open: &mut OpenFile, spot: Spot) -> Result<PastCall> {
        if open.0 != spot.file {
            *open = OpenFile(spot.file, None);
        }
        let source = &self.sources.files[spot.file as usize];
        let frame = source
            .read_at(&mut open.1, spot.offset, spot.length as usize)
            .map_err(Error::at(&source.path))?;
        let mut found = Findings::default();
        found.read(&frame, self.starts[spot.file as usize].as_deref(), true);
        found.calls.into_iter().nth(spot.nth as usize).ok_or_else(|| Error::Changed(source.name()))
    }
}

fn read_chunk<T>(file: u32, chunk: &Chunk, buffer: &[u8], mut keep: impl FnMut(PastCall) -> T) -> Batch<T> {
    let (mut batch, mut found) = (Batch::new(file, chunk.offset), Findings::default());
    if chunk.follows_long_line {
        batch.skip_long_line();
        return batch;
    }
    let bytes = &buffer[..chunk.length];
    let end = bytes.trim_ascii_end().len();
    batch.lines = chunk.framing.split(bytes, |frame| {
        let (range, line) = (frame.range, frame.line + 1);
        let (offset, length) = (chunk.offset + range.start as u64, range.len() as u32);
        found.read(&bytes[range.clone()], chunk.start.as_deref(), chunk.is_last && range.end >= end);
        for (nth, past) in (0..).zip(found.calls.drain(..)) {
            batch.add(Spot { offset, length, file, line, nth }, past, &mut keep);
        }
        if let Some(why) = found.fault.take() {
            batch.skip(Some(line), why);
        }
    });
    batch.finish(found.endings, found.pruned);
    batch
}
