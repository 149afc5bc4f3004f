//! Whole lines out of a stream that arrives in pieces.

/// No event of an agent or a model comes near this.
const MAX_LINE_BYTES: usize = 16 << 20;

/// A line over the limit is left out.
#[derive(Default)]
pub(super) struct Lines {
    partial: Vec<u8>,
    overlong: bool,
}

impl Lines {
    pub(super) fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(&[u8])) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.overlong |= self.partial.len() + piece.len() > MAX_LINE_BYTES;
            if !self.overlong {
                self.partial.extend(piece);
            }
            if piece.ends_with(b"\n") {
                if !self.overlong {
                    take(self.partial.trim_ascii());
                }
                self.partial.clear();
                self.overlong = false;
            }
        }
    }
}
