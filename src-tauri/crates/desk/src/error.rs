use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

use crate::{Decision, Status};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no call has the id {0:?}; `sayso queue` lists the calls that wait")]
    NotFound(String),
    #[error("{0:?} names more than one call; give the approval id instead")]
    Ambiguous(String),
    #[error("call {0} was never held for a person, so there is nothing to decide")]
    NotHeld(String),
    #[error("{}", already_decided(*.status, .decision))]
    AlreadyDecided { status: Status, decision: Box<Decision> },
    #[error(
        "this process was started by the agent that is asking; answer from the window or your own terminal"
    )]
    OwnAgent,
    /// This reviewer, or this desk, may not give that answer.
    #[error("{0}")]
    NotYours(String),
    #[error("{0}")]
    Team(String),
    #[error("the {0} is longer than {max} bytes", max = crate::MAX_MESSAGE_BYTES)]
    TooLong(&'static str),
    #[error("the call's {0} must have 1 to {max} bytes", max = crate::request::MAX_NAME_BYTES)]
    BadName(&'static str),
    #[error("no grant that still holds has the id {0:?}; `sayso grants` lists them")]
    NoGrant(String),
    #[error("{0}")]
    BadRule(String),
    #[error("policy.json was changed meanwhile, so nothing was saved")]
    PolicyChanged,
    #[error("there is no home folder to keep Sayso's files in; set SAYSO_HOME")]
    NoHome,
    #[error("{}: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{}: {cause}", .path.display())]
    Config { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("Sayso's store is locked by another process")]
    Locked,
    #[error(
        "Sayso's store is damaged ({0}); it was left as it is. To start a new one, move the files sayso.db* out of Sayso's folder"
    )]
    Damaged(String),
    #[error("Sayso's store is damaged: it had {had} rows and has {rows}. To go on without them, delete {}", .mark.display())]
    LostRows { rows: i64, had: i64, mark: PathBuf },
    #[error("Sayso's store was deleted or replaced while this process used it; start it again")]
    StoreMoved,
    #[error("Sayso's store cannot be written: the disk is full")]
    DiskFull,
    #[error("Sayso's store has format {0}, which a newer version wrote; update Sayso")]
    NewerStore(u32),
    #[error("Sayso's store cannot be used: {0}")]
    Store(String),
}

impl Error {
    /// For `map_err` on a file operation.
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.to_owned(), cause }
    }
}

fn already_decided(status: Status, decision: &Decision) -> String {
    let Decision { approval_id, actor, decided_at, reason_code, .. } = decision;
    match status {
        Status::Expired => {
            let why = reason_code.as_deref().unwrap_or_default();
            format!("{approval_id} already expired at {decided_at} ({why})")
        }
        _ => format!("{approval_id} was already {} by {actor} at {decided_at}", status.as_str()),
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType};
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => {
                Self::Store(format!("{error}; its folder may be read-only, or another user's"))
            }
            Some(ErrorCode::SystemIoFailure) => Self::Store(format!("{error}; the disk may be full")),
            _ if matches!(error, FromSqlConversionFailure(..) | InvalidColumnType(..)) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Store(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.to_string())
    }
}
