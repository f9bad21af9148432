use serde::Serialize;
use ts_rs::TS;

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum ErrorCode {
    NotFound,
    AlreadyDecided,
    /// What was to be replaced has changed since it was read.
    Conflict,
    Forbidden,
    Invalid,
    /// The store, a file or a service failed.
    Unavailable,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS, thiserror::Error)]
#[error("{message}")]
#[ts(export)]
pub struct ApiError {
    pub code: ErrorCode,
    pub message: String,
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub fn unavailable(message: impl ToString) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }
}

impl From<sayso_desk::Error> for ApiError {
    fn from(error: sayso_desk::Error) -> Self {
        use sayso_desk::Error;
        let code = match error {
            Error::NotFound(_) | Error::NoGrant(_) => ErrorCode::NotFound,
            Error::PolicyChanged => ErrorCode::Conflict,
            Error::BadRule(_) => ErrorCode::Invalid,
            Error::AlreadyDecided { .. } => ErrorCode::AlreadyDecided,
            Error::OwnAgent | Error::NotYours(_) => ErrorCode::Forbidden,
            Error::Team(_)
            | Error::Ambiguous(_)
            | Error::NotHeld(_)
            | Error::TooLong(_)
            | Error::BadName(_) => ErrorCode::Invalid,
            _ => ErrorCode::Unavailable,
        };
        Self::new(code, error)
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::unavailable(error)
    }
}
