//! GitHub's error answers.

use serde_json::json;

use crate::wire::Answer;

const DOCS: &str = "https://docs.github.com/rest";

pub(super) fn error(status: u16, message: &str) -> Answer {
    let body = json!({"message": message, "documentation_url": DOCS, "status": status.to_string()});
    Answer::json(status, body)
}

pub(super) fn not_found() -> Answer {
    error(404, "Not Found")
}

/// A 422 that a well-formed request can meet.
pub(super) fn unprocessable(field: &str, message: &str) -> Answer {
    let body = json!({
        "message": "Validation Failed",
        "errors": [{"field": field, "code": "invalid", "message": message}],
        "documentation_url": DOCS,
        "status": "422",
    });
    Answer::json(422, body)
}

/// A 422 whose reason has no code of its own.
pub(super) fn custom(resource: &str, message: &str) -> Answer {
    let errors = json!([{"resource": resource, "code": "custom", "message": message}]);
    let body = json!({"message": "Validation Failed", "errors": errors, "documentation_url": DOCS, "status": "422"});
    Answer::json(422, body)
}

/// A 422 that is the caller's own mistake.
pub(super) fn malformed(field: &str, message: &str) -> Answer {
    unprocessable(field, message).violation(message)
}

pub(super) fn unparsable() -> Answer {
    error(400, "Problems parsing JSON").violation("the body is not a JSON object")
}

pub(super) fn rate_limited(resource: &str, limit: usize, reset_at: i64) -> Answer {
    error(403, "API rate limit exceeded.")
        .header("x-ratelimit-limit", limit)
        .header("x-ratelimit-remaining", 0)
        .header("x-ratelimit-used", limit)
        .header("x-ratelimit-reset", reset_at)
        .header("x-ratelimit-resource", resource)
}
