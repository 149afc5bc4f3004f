//! Picks out the errors of the Rust, Go, Java, Kotlin and TypeScript compilers.

use crate::report::Results;
use crate::text::{Excerpt, pattern};

#[derive(Default)]
pub(super) struct Compiler {
    error: Option<Diagnostic>,
    /// Linters print lines like Go's errors, but only the compiler puts `# package` above them.
    in_go_package: bool,
}

struct Diagnostic {
    text: Excerpt,
    /// Cargo's summaries begin like rustc's errors, and differ in naming no file.
    names_file: bool,
    /// javac quotes a line of source, which need not be indented.
    awaits_source: bool,
}

impl Compiler {
    pub(super) fn read(&mut self, line: &str, results: &mut Results) {
        let go = self.in_go_package && pattern!(r"^(vet: )?\S+\.go:\d+(:\d+)?: ").is_match(line);
        self.in_go_package = go
            || self.in_go_package && line.starts_with('\t')
            || pattern!(r"^# \[?[\w./-]+\]?( \[\S+\])?$").is_match(line);
        let javac = pattern!(r"^\S.*\.java:\d+: error: ").is_match(line);
        let other = pattern!(
            r"(?x) ^\[ERROR\]\ .*\.(java|kt):\ ?[\[(]\d+,\ ?\d+[\])]
            | ^(e:|\[ERROR\])\ .*\.kts?:
            | ^\S.*\.[cm]?tsx?(\(\d+,\d+\):|:\d+:\d+\ -)\ error\ TS\d+:"
        );
        let names_file = go || javac || other.is_match(line);
        if names_file || pattern!(r"^error(\[E\d+\])?: ").is_match(line) {
            self.finish(results);
            let mut text = Excerpt::default();
            text.push(line);
            self.error = Some(Diagnostic { text, names_file, awaits_source: javac });
        } else if let Some(error) = &mut self.error {
            let goes_on = pattern!(r"^(\s+\S|\^$|\d+ +[|+~-]|\.\.\.|help: |note: |\[ERROR\]  +\S)");
            // Cargo's progress is indented too.
            let progress =
                pattern!(r"^ +(Compiling|Checking|Finished|Running|Doc-tests|Starting) ");
            if std::mem::take(&mut error.awaits_source)
                || goes_on.is_match(line) && !progress.is_match(line)
            {
                error.names_file |= line.trim_start().starts_with("--> ");
                error.text.push(line);
            } else {
                self.finish(results);
            }
        }
    }

    pub(super) fn finish(&mut self, results: &mut Results) {
        if let Some(error) = self.error.take().filter(|error| error.names_file) {
            results.add_error(&error.text.text());
        }
    }
}
