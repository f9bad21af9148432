//! The files that history is read from.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use sayso_desk::{Desk, Home, LogFilter};
use walkdir::{DirEntry, WalkDir};

use super::{SkippedLine, spreadsheet};
use crate::{Error, Result};

const LOG_PAGE: u32 = 2000;
/// `tool-results` is where Claude Code keeps what tools printed.
const FOREIGN_FOLDERS: [&str; 3] = [".git", "node_modules", "tool-results"];

/// Where to look for calls.
#[derive(Default)]
pub struct Sources {
    pub(super) files: Vec<SourceFile>,
    /// The places as the user would name them.
    pub(super) places: Vec<String>,
    /// What could not be opened inside a folder.
    pub(super) faults: Vec<SkippedLine>,
    known: HashSet<PathBuf>,
}

pub(super) struct SourceFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// It was named, or its name says that it is history, so that whatever else it holds is reported.
    pub is_expected: bool,
    /// A nameless copy of what can be read only once, such as a pipe.
    copy: Option<Mutex<File>>,
}

impl SourceFile {
    pub fn open(&self) -> io::Result<File> {
        let Some(copy) = &self.copy else { return File::open(&self.path) };
        let mut file = copy.lock().unwrap_or_else(PoisonError::into_inner).try_clone()?;
        file.rewind()?;
        Ok(file)
    }

    /// `open` is this file from an earlier read, or `None`.
    pub fn read_at(&self, open: &mut Option<File>, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let read = |mut file: &File| {
            let mut bytes = vec![0; length];
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        };
        match (&self.copy, open) {
            (Some(copy), _) => read(&copy.lock().unwrap_or_else(PoisonError::into_inner)),
            (None, Some(file)) => read(file),
            (None, open) => read(open.insert(File::open(&self.path)?)),
        }
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }
}

impl Sources {
    /// These files and folders, where `-` is standard input. With none, the log and the local transcripts.
    pub fn new(home: &Home, paths: &[PathBuf]) -> Result<Self> {
        let mut sources = Self::default();
        if paths.is_empty() {
            sources.add_own_log(home)?;
            sources.add_local_transcripts()?;
        }
        paths.iter().try_for_each(|path| sources.add(path))?;
        Ok(sources)
    }

    /// One desk's log.
    pub fn of_log(desk: &Desk) -> Result<Self> {
        let mut sources = Self { places: vec!["the log".to_owned()], ..Self::default() };
        sources.copy_log(desk, &desk.home().store_path()).map(|()| sources)
    }

    pub fn add_own_log(&mut self, home: &Home) -> Result<()> {
        self.places.push("Sayso's log".to_owned());
        // Opening a desk would create its store.
        let store = home.store_path();
        if store.exists() { self.copy_log(&Desk::open(home)?, &store) } else { Ok(()) }
    }

    pub fn add_local_transcripts(&mut self) -> Result<()> {
        let Ok(config) = sayso_agents::claude_code::config_folder() else { return Ok(()) };
        let folder = config.join("projects");
        if folder.exists() {
            return self.add(&folder);
        }
        self.places.push(folder.display().to_string());
        Ok(())
    }

    pub fn add(&mut self, path: &Path) -> Result<()> {
        if path == Path::new("-") {
            self.places.push("standard input".to_owned());
            return self.copy(Path::new("standard input"), io::stdin().lock());
        }
        self.places.push(path.display().to_string());
        let kind = fs::metadata(path).map_err(Error::at(path))?;
        if kind.is_dir() {
            self.add_folder(path);
            Ok(())
        } else if kind.is_file() {
            self.add_file(path, kind.len(), true)
        } else {
            self.copy(path, File::open(path).map_err(Error::at(path))?)
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        let may_hold_history = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            match entry.file_type().is_dir() {
                true => entry.depth() == 0 || !FOREIGN_FOLDERS.contains(&&*name),
                false => {
                    entry.file_type().is_file() && !name.starts_with('.') && !name.starts_with("sayso.db-")
                }
            }
        };
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(may_hold_history) {
            let (path, added) = match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Ok((kind, _)) if kind.is_dir() => continue,
                Ok((kind, path)) => {
                    let added = self.add_file(&path, kind.len(), ends_in(&path, &["jsonl", "ndjson", "sse"]));
                    (path, added.map_err(|error| error.to_string()))
                }
                Err(error) => match error.io_error() {
                    Some(cause) => (error.path().unwrap_or(folder).to_owned(), Err(cause.to_string())),
                    None => continue,
                },
            };
            if let Err(why) = added {
                self.faults.push(SkippedLine { file: path.display().to_string(), line: None, why });
            }
        }
    }

    fn add_file(&mut self, path: &Path, bytes: u64, is_expected: bool) -> Result<()> {
        if !self.known.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        let path = path.to_owned();
        if ends_in(&path, &["db", "sqlite", "sqlite3"])
            && let Some(desk) = Desk::open_to_read(&path)?
        {
            return self.copy_log(&desk, &path);
        }
        if ends_in(&path, &["csv"]) {
            let convert =
                |lines: File| spreadsheet::to_json_lines(File::open(&path)?, &lines).map(|()| lines);
            return self.keep(&path, tempfile::tempfile().and_then(convert));
        }
        self.files.push(SourceFile { path, bytes, is_expected, copy: None });
        Ok(())
    }

    /// The log is read as its export, newest call first.
    fn copy_log(&mut self, desk: &Desk, path: &Path) -> Result<()> {
        let mut export = BufWriter::new(tempfile::tempfile().map_err(Error::at(std::env::temp_dir()))?);
        let mut filter = LogFilter::default();
        loop {
            let page = desk.log(&filter, LOG_PAGE)?;
            let Some(last) = page.last() else { break };
            filter.before = Some(last.call.id);
            let written = page.iter().try_for_each(|record| {
                serde_json::to_writer(&mut export, &record.log_line())?;
                export.write_all(b"\n")
            });
            written.map_err(Error::at(std::env::temp_dir()))?;
        }
        self.keep(path, export.into_inner().map_err(io::IntoInnerError::into_error))
    }

    fn copy(&mut self, path: &Path, mut reader: impl Read) -> Result<()> {
        self.keep(
            path,
            tempfile::tempfile().and_then(|mut file| io::copy(&mut reader, &mut file).map(|_| file)),
        )
    }

    fn keep(&mut self, path: &Path, copy: io::Result<File>) -> Result<()> {
        let (bytes, file) =
            copy.and_then(|file| Ok((file.metadata()?.len(), file))).map_err(Error::at(path))?;
        if bytes > 0 {
            self.files.push(SourceFile {
                path: path.to_owned(),
                bytes,
                is_expected: true,
                copy: Some(file.into()),
            });
        }
        Ok(())
    }
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|it| ending.eq_ignore_ascii_case(it)))
}
