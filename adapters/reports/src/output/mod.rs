//! Reads results and compiler errors from what a command prints, line by line as it arrives.

mod compiler;
mod go;
mod libtest;
mod nextest;
mod test_logs;

use crate::cargo_targets::CargoTargets;
use crate::report::Results;
use crate::text::plain;

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Output {
    line: Vec<u8>,
    compiler: compiler::Compiler,
    go: go::Go,
    libtest: libtest::Libtest,
    nextest: nextest::Nextest,
    results: Results,
    /// Their suites are binaries' file names until Cargo's messages have been read.
    libtest_results: Results,
}

impl Output {
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece.iter().take(MAX_LINE_BYTES - self.line.len()));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub(crate) fn finish(mut self, targets: &CargoTargets, results: &mut Results) {
        self.end_line();
        self.compiler.finish(&mut self.results);
        self.go.finish(&mut self.results);
        self.nextest.finish(&mut self.results);
        self.libtest.finish(&mut self.libtest_results);
        results.merge(self.results, |suite| suite);
        results.merge(self.libtest_results, |binary| targets.suite(&binary));
    }

    fn end_line(&mut self) {
        let line = plain(&String::from_utf8_lossy(&self.line));
        self.line.clear();
        // While one runner is at work, a line that looks like another's is a test's own output.
        let (go, libtest, nextest) =
            (self.go.is_running(), self.libtest.is_running(), self.nextest.is_running());
        if !(go || libtest || nextest) {
            let text = go::Go::build_output(&line);
            let text = text.as_deref().map_or(&*line, str::trim_end);
            self.compiler.read(text, &mut self.results);
        }
        if !(libtest || nextest) {
            self.go.read(&line, &mut self.results);
        }
        if !(go || nextest) {
            self.libtest.read(&line, &mut self.libtest_results);
        }
        if !(go || libtest) {
            self.nextest.read(&line, &mut self.results);
        }
    }
}
