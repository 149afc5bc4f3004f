//! One line of `doctor`'s report.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub level: Level,
    pub subject: String,
    /// What was found and, unless all is well, its remedy.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    Warning,
    Failure,
}

impl Level {
    pub fn of(self, subject: &str, text: impl ToString) -> Finding {
        Finding { level: self, subject: subject.into(), text: text.to_string() }
    }
}
