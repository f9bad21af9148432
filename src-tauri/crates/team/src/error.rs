pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Desk(#[from] sayso_desk::Error),
    /// The shared desk said no, with this HTTP status.
    #[error("{message}")]
    Refused { status: u16, message: String },
    #[error("the shared desk at {url} cannot be reached: {why}")]
    Unreachable { url: String, why: String },
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }

    pub(crate) fn is_bad_token(&self) -> bool {
        self.has_status(401) || self.has_status(429)
    }

    pub(crate) fn has_status(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error)
    }
}
