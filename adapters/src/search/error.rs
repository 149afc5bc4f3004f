//! What can go wrong in a search or an evaluation.

use std::path::PathBuf;

use tollgate_workflows::{Text, english, text};

#[derive(Debug, thiserror::Error)]
#[error("{}", english(&self.text()))]
pub enum SearchError {
    Folder {
        dir: PathBuf,
        reason: String,
    },
    Index(String),
    /// Only an evaluation reads lines, and it reports to the command line.
    Line(crate::text::BadLine),
}

impl SearchError {
    pub(crate) fn text(&self) -> Text {
        match self {
            Self::Folder { dir, reason } => {
                text!(forge_index_not_created, folder = dir.display().to_string(), reason)
            }
            Self::Index(reason) => text!(forge_index_failed, reason),
            Self::Line(line) => line.to_string().into(),
        }
    }
}

impl From<crate::text::BadLine> for SearchError {
    fn from(line: crate::text::BadLine) -> Self {
        Self::Line(line)
    }
}

impl From<tantivy::TantivyError> for SearchError {
    fn from(error: tantivy::TantivyError) -> Self {
        Self::Index(error.to_string())
    }
}
