//! Searching, exporting and checking the log.

use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use jiff::Zoned;
use sayso_desk::{CallId, Error, ExportFormat, LogFilter, Record, Session, Trends, Verification};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::call::WhichCall;
use crate::{ApiError, Nothing, Result, Row, Scene};

const PAGE: u32 = 50;
/// A slower search shows what it has by then, and the page asks for the rest.
const ANSWER_WITHIN: Duration = Duration::from_millis(60);
const TREND_DAYS: u8 = 14;
const LISTED_SESSIONS: u32 = 100;

#[derive(Serialize, TS)]
#[ts(export)]
pub struct HistoryRow {
    pub row: Row,
    pub session: Session,
    pub actor: Option<String>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct HistoryPage {
    pub rows: Vec<HistoryRow>,
    /// The filter's `before` for what follows. Absent at the start of the log.
    pub next: Option<CallId>,
}

pub fn search(scene: &Scene, filter: LogFilter) -> Result<HistoryPage> {
    let pasted_id =
        filter.text.as_deref().map(str::trim).filter(|text| text.contains('_') && filter.before.is_none());
    let (records, next) = match pasted_id.and_then(|id| scene.desk.find(id).ok()) {
        Some(record) => (vec![record], None),
        None => {
            let found = scene.desk.search_log(&filter, PAGE, Some(Instant::now() + ANSWER_WITHIN))?;
            (found.records, found.next)
        }
    };
    let row = |record: Record| HistoryRow {
        row: Row::from(&record),
        actor: record.actor().map(Into::into),
        session: record.call.session,
    };
    Ok(HistoryPage { rows: records.into_iter().map(row).collect(), next })
}

/// Returns how many rows of the log are still to be indexed.
pub fn index(scene: &Scene, _: Nothing) -> Result<i64> {
    Ok(scene.desk.index_log()?)
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct HistoryOverview {
    pub trends: Trends,
    pub sessions: Vec<Session>,
}

pub fn overview(scene: &Scene, _: Nothing) -> Result<HistoryOverview> {
    let trends = scene.desk.trends(&Zoned::now(), TREND_DAYS)?;
    Ok(HistoryOverview { trends, sessions: scene.desk.sessions(LISTED_SESSIONS)? })
}

/// As JSON text, which keeps the input's numbers as they were sent.
#[derive(Serialize, TS)]
#[ts(export)]
pub struct CallDocuments {
    pub entry: Option<String>,
    pub decision: Option<String>,
    pub write_back: Option<String>,
}

pub fn documents(scene: &Scene, which: WhichCall) -> Result<CallDocuments> {
    let record = scene.desk.record(which.id)?;
    Ok(CallDocuments {
        entry: record.entry().as_ref().map(serde_json::to_string_pretty).transpose()?,
        decision: record.decision.as_ref().map(serde_json::to_string_pretty).transpose()?,
        write_back: record.write_back.as_ref().map(serde_json::to_string_pretty).transpose()?,
    })
}

pub fn verify(scene: &Scene, _: Nothing) -> Result<Verification> {
    Ok(scene.desk.verify_log()?)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct ExportHistory {
    pub filter: LogFilter,
    pub format: ExportFormat,
    #[serde(default)]
    pub unmasked: bool,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct ExportedHistory {
    pub path: String,
    pub calls: u64,
}

/// Writes a new file, for its owner alone, among the user's downloads.
pub fn export(
    scene: &Scene,
    ExportHistory { filter, format, unmasked }: ExportHistory,
) -> Result<ExportedHistory> {
    let usual = || Some(std::env::home_dir()?.join("Downloads"));
    let folder =
        [dirs::download_dir(), usual(), std::env::home_dir()].into_iter().flatten().find(|it| it.is_dir());
    let folder = folder.ok_or_else(|| ApiError::unavailable("There is no folder to save the export in."))?;
    // Without a byte order mark, Excel reads a CSV file in the system's old encoding.
    let (ending, mark) = if format == ExportFormat::Csv { (".csv", "\u{feff}") } else { (".jsonl", "") };
    let name = Zoned::now().strftime("sayso-history-%Y-%m-%d-%H%M-").to_string();
    let file = tempfile::Builder::new().prefix(&name).rand_bytes(4).suffix(ending).tempfile_in(&folder);
    let (mut file, mut calls) = (BufWriter::new(file.map_err(Error::at(&folder))?), 0);
    write!(file, "{mark}{}", format.header()).map_err(Error::at(&folder))?;
    scene.desk.each_logged(filter, u64::MAX, |record| {
        calls += 1;
        let line = format.line(&if unmasked { record } else { record.masked()? })?;
        file.write_all(line.as_bytes()).map_err(Error::at(&folder))
    })?;
    let keep = || Ok(file.into_inner()?.keep()?.1);
    Ok(ExportedHistory { path: keep().map_err(Error::at(&folder))?.display().to_string(), calls })
}
