//! Replies: JSON, or `{"code", "message"}` with a status.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use sayso_api::{ApiError, ErrorCode};
use serde::Serialize;

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub error: ApiError,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        let code = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS => {
                ErrorCode::Forbidden
            }
            StatusCode::NOT_FOUND => ErrorCode::NotFound,
            _ => ErrorCode::Invalid,
        };
        Self { status, error: ApiError::new(code, message) }
    }

    pub fn invalid(message: impl ToString) -> Self {
        ApiError::invalid(message).into()
    }

    pub fn unavailable(message: impl ToString) -> Self {
        ApiError::unavailable(message).into()
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        let status = match error.code {
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::AlreadyDecided | ErrorCode::Conflict => StatusCode::CONFLICT,
            ErrorCode::Forbidden => StatusCode::FORBIDDEN,
            ErrorCode::Invalid => StatusCode::BAD_REQUEST,
            ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self { status, error }
    }
}

impl From<sayso_desk::Error> for Refusal {
    fn from(error: sayso_desk::Error) -> Self {
        ApiError::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, json_text(serde_json::to_string(&self.error).unwrap_or_default())).into_response()
    }
}

pub fn json(reply: &impl Serialize) -> Result<Response> {
    serde_json::to_string(reply).map(json_text).map_err(Refusal::unavailable)
}

pub fn json_text(text: String) -> Response {
    ([(CONTENT_TYPE, "application/json")], text).into_response()
}
