//! A form as one file, for the person's own editor.

use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;
use tollgate_adapters::text;
use tollgate_workflows::card::Field;

use super::answer::Values;
use crate::config::variable;

const HELP: &str =
    "Change the text under each ===== line. An empty section is left out. Save and quit when done.";

static OPEN: AtomicBool = AtomicBool::new(false);

pub(super) fn is_open() -> bool {
    OPEN.load(SeqCst)
}

pub(super) struct FormFile(TempPath);

impl FormFile {
    pub(super) fn write(fields: &[Field]) -> Result<Self> {
        let mut file = tempfile::Builder::new().prefix("tollgate-").suffix(".md").tempfile()?;
        writeln!(file, "{HELP}")?;
        for field in fields {
            writeln!(file, "\n===== {} =====", field.name)?;
            for line in field.value.split('\n') {
                writeln!(file, "{}{line}", if needs_escape(line) { "\\" } else { "" })?;
            }
        }
        Ok(Self(file.into_temp_path()))
    }

    pub(super) async fn edit(&self) -> Result<Values> {
        // As in git, the variable is shell text, so that it can hold options.
        let mut shell = tokio::process::Command::new("sh");
        let editor = variable("VISUAL").or(variable("EDITOR")).unwrap_or("vi".into());
        shell.arg("-c").arg(format!("exec {editor} \"$1\"")).arg("sh").arg(&self.0);
        OPEN.store(true, SeqCst);
        let status = shell.status().await;
        OPEN.store(false, SeqCst);
        if !status.context("The editor cannot be started.")?.success() {
            bail!("`{editor}` failed. Set EDITOR, or type `edit SECTION=TEXT`.");
        }
        self.read()
    }

    fn read(&self) -> Result<Values> {
        let (mut values, mut section) = (Values::new(), None);
        for line in text::decode("The file", &std::fs::read(&self.0)?)?.lines() {
            match (divider(line), &section) {
                (Some(name), _) => section = Some(name.to_owned()),
                (None, None) if line.trim().is_empty() || line == HELP => continue,
                (None, None) => bail!("There is text above the first ===== line."),
                (None, Some(name)) => {
                    let line =
                        line.strip_prefix('\\').filter(|it| needs_escape(it)).unwrap_or(line);
                    *values.entry(name.clone()).or_default() += &format!("{line}\n")
                }
            }
        }
        Ok(values.into_iter().map(|(name, text)| (name, text.trim().into())).collect())
    }

    pub(super) fn keep(self) -> Result<PathBuf> {
        Ok(self.0.keep()?)
    }
}

/// The name of the section that this line opens.
fn divider(line: &str) -> Option<&str> {
    line.trim().strip_prefix("===== ")?.strip_suffix(" =====")
}

/// A line of a value that would pass for a divider, or for an escaped one.
fn needs_escape(line: &str) -> bool {
    divider(line.trim_start_matches('\\')).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use tollgate_cases::{cases, markdown};
    use tollgate_workflows::card::FieldKind;
    use tollgate_workflows::markdown::visible;

    use super::*;

    proptest! {
        #![proptest_config(cases(128))]

        #[test]
        fn an_untouched_file_gives_back_its_values(
            sections in vec(vec(prop_oneof![markdown(), r" ?\\{0,2}===== s[01] ====="], 0..4), 1..4),
        ) {
            let field = |(n, lines): (u8, Vec<String>)| {
                let (name, value) = (format!("s{n}"), visible(&lines.join("\n")).trim().into());
                let (label, hint, required) = Default::default();
                Field { name, label, hint, value, required, kind: FieldKind::Text }
            };
            let fields: Vec<_> = (0..).zip(sections).map(field).collect();
            let read = FormFile::write(&fields).unwrap().read().unwrap();
            prop_assert_eq!(read, fields.into_iter().map(|it| (it.name, it.value)).collect());
        }
    }
}
