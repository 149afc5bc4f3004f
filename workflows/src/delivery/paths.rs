//! Sets of paths in a repository, given by patterns.

use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Patterns as in `.gitignore`, without negation and whatever the case: one without a slash matches
/// at any depth, and one that matches a folder matches all that is in it.
#[derive(Clone, Debug)]
pub struct Paths(Arc<(GlobSet, Vec<String>)>);

impl Paths {
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<Self, String> {
        let (mut set, mut all) = (GlobSetBuilder::new(), Vec::new());
        for typed in patterns {
            let typed = typed.as_ref();
            all.push(typed.to_owned());
            let pattern = typed.trim().trim_end_matches('/');
            if pattern.is_empty() || pattern.starts_with('!') {
                return Err(format!("`{typed}` is no pattern: it is empty, or starts with `!`"));
            }
            let whole = match pattern.contains('/') {
                true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{pattern}"),
            };
            for glob in [format!("{whole}/**"), whole] {
                let glob =
                    GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build();
                set.add(
                    glob.map_err(|error| format!("`{typed}` is no pattern: {}", error.kind()))?,
                );
            }
        }
        Ok(Self(Arc::new((set.build().map_err(|error| error.to_string())?, all))))
    }

    pub fn patterns(&self) -> Vec<String> {
        self.0.1.clone()
    }

    pub fn has(&self, path: &str) -> bool {
        // A wildcard does not match a line break, which git allows in a name.
        self.0.0.is_match(path.replace('\n', " "))
    }
}
