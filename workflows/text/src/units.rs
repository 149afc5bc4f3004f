//! Quantities whose units have to be put into words.

use std::time::Duration;

use crate::{Text, text};

/// As in "1 h 30 min". Milliseconds are shown only for less than a minute.
pub fn duration(span: Duration) -> Text {
    let (seconds, millis) = (span.as_secs(), span.subsec_millis());
    if seconds < 60 {
        let fraction = format!(".{millis:03}");
        let count = format!("{seconds}{}", fraction.trim_end_matches('0').trim_end_matches('.'));
        return text!(unit_seconds, count);
    }
    let part = |count, unit: fn(u64) -> Text| (count > 0).then(|| unit(count));
    Text::sentences([
        part(seconds / 86_400, |count| text!(unit_days, count)),
        part(seconds / 3_600 % 24, |count| text!(unit_hours, count)),
        part(seconds / 60 % 60, |count| text!(unit_minutes, count)),
        part(seconds % 60, |count| text!(unit_seconds, count)),
    ])
}
