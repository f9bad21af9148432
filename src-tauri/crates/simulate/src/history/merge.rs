//! Puts the chunks' findings in order, counts each call once, and joins it with what became of it.

use foldhash::{HashMap, HashMapExt};
use sayso_policy::Source;

use super::record::Ending;
use super::{Entry, Fate, PastCall, Reading, SkippedLine, Sources, Spot};
use crate::digest;

/// How many unreadable lines have their place given.
const MAX_PLACES: usize = 1000;

/// Two records with one id are one call if they share their session or their input. A resumed session repeats
/// calls under a new session id, and a hook is given another spelling of the input than the transcript has.
#[derive(Clone, Copy)]
struct Identity {
    ending: u64,
    in_session: u64,
    with_input: u64,
}

/// Ids in a transcript hold within its file, and those of hosted calls everywhere.
fn ending_key(id: u64, file: u32, is_hosted: bool) -> u64 {
    digest((id, (!is_hosted).then_some(file)))
}

pub struct Batch<T> {
    file: u32,
    order: (u64, bool),
    pub lines: u32,
    calls: Vec<(Entry<T>, Option<Identity>)>,
    /// Those of calls in other chunks.
    endings: Vec<(u64, Fate)>,
    skipped: Vec<(Option<u32>, String)>,
    skipped_lines: u64,
    pruned: u64,
}

impl<T> Batch<T> {
    pub fn new(file: u32, offset: u64) -> Self {
        let (calls, endings, skipped) = Default::default();
        Self { file, order: (offset, true), lines: 0, calls, endings, skipped, skipped_lines: 0, pruned: 0 }
    }

    pub fn failed(file: u32, why: String) -> Self {
        let mut batch = Self::new(file, u64::MAX);
        batch.skip(None, why);
        batch
    }

    /// The batch stands for that line alone, which ends where the next batch starts.
    pub fn skip_long_line(&mut self) {
        (self.order.1, self.lines) = (false, 1);
        self.skip(Some(1), "it is longer than 64 MB".to_owned());
    }

    pub fn skip(&mut self, line: Option<u32>, why: String) {
        self.skipped_lines += 1;
        if self.skipped.len() < MAX_PLACES {
            self.skipped.push((line, why));
        }
    }

    pub fn add(&mut self, spot: Spot, past: PastCall, keep: impl FnOnce(PastCall) -> T) {
        let call = &past.call;
        let identity = past.id.as_deref().map(digest).map(|id| {
            // A program or an MCP client may number its calls afresh in each session.
            let is_counter = matches!(call.source, Source::Ask | Source::Mcp);
            let with_input =
                digest((id, &call.tool, call.input.value(), past.session.as_ref().filter(|_| is_counter)));
            Identity {
                ending: ending_key(id, self.file, call.source == Source::Managed),
                in_session: past.session.as_ref().map_or(with_input, |session| digest((id, session))),
                with_input,
            }
        });
        self.calls.push((Entry { spot, fate: past.fate, value: keep(past) }, identity));
    }

    pub fn finish(&mut self, endings: Vec<Ending>, pruned: u64) {
        let mut fates = HashMap::with_capacity(endings.len());
        for Ending { id, is_hosted, fate } in endings {
            let (known, _) = fates.entry(ending_key(id, self.file, is_hosted)).or_insert((fate, false));
            *known = fate.max(*known);
        }
        for (entry, identity) in &mut self.calls {
            if let Some((fate, is_used)) = identity.and_then(|identity| fates.get_mut(&identity.ending)) {
                (entry.fate, *is_used) = (entry.fate.max(*fate), true);
            }
        }
        let unused = fates.into_iter().filter(|(_, (_, is_used))| !is_used);
        self.endings = unused.map(|(key, (fate, _))| (key, fate)).collect();
        self.calls.shrink_to_fit();
        self.pruned = pruned;
    }
}

pub fn merge<T>(mut batches: Vec<Batch<T>>, sources: &Sources) -> (Vec<Entry<T>>, Reading) {
    batches.sort_unstable_by_key(|batch| (batch.file, batch.order));
    let mut fates: HashMap<u64, Fate> = HashMap::new();
    for (key, fate) in batches.iter_mut().flat_map(|batch| std::mem::take(&mut batch.endings)) {
        fates.entry(key).and_modify(|known| *known = fate.max(*known)).or_insert(fate);
    }
    let mut has_calls = vec![false; sources.files.len()];
    batches.iter().for_each(|batch| has_calls[batch.file as usize] |= !batch.calls.is_empty());
    let mut reading = Reading {
        files: has_calls.iter().filter(|has_calls| **has_calls).count() as u64,
        skipped_lines: sources.faults.len() as u64,
        skipped: sources.faults.clone(),
        ..Reading::default()
    };

    let calls = || batches.iter().flat_map(|batch| &batch.calls);
    let mut entries: Vec<Entry<T>> = Vec::with_capacity(calls().count());
    let mut seen: HashMap<u64, u32> =
        HashMap::with_capacity(2 * calls().filter(|(_, id)| id.is_some()).count());
    let (mut file, mut lines) = (0, 0u32);
    for batch in batches {
        lines = if batch.file == file { lines } else { 0 };
        file = batch.file;
        for (mut entry, identity) in batch.calls {
            entry.spot.line = entry.spot.line.saturating_add(lines);
            if let Some(Identity { ending, in_session, with_input }) = identity {
                entry.fate = entry.fate.max(fates.get(&ending).copied().unwrap_or_default());
                let first = seen.get(&in_session).or(seen.get(&with_input)).copied();
                seen.extend([in_session, with_input].map(|key| (key, first.unwrap_or(entries.len() as u32))));
                if let Some(first) = first.map(|at| &mut entries[at as usize]) {
                    first.fate = first.fate.max(entry.fate);
                    reading.duplicates += 1;
                    continue;
                }
            }
            entries.push(entry);
        }
        let source = &sources.files[file as usize];
        if source.is_expected || has_calls[file as usize] || batch.order.0 == u64::MAX {
            reading.skipped_lines += batch.skipped_lines;
            let room = MAX_PLACES.saturating_sub(reading.skipped.len());
            reading.skipped.extend(batch.skipped.into_iter().take(room).map(|(line, why)| SkippedLine {
                file: source.name(),
                line: line.map(|line| line.saturating_add(lines)),
                why,
            }));
        }
        reading.pruned += batch.pruned;
        lines = lines.saturating_add(batch.lines);
    }
    (entries, reading)
}
