//! A mild preference for recent issues: people report what is broken or missing now.
//!
//! Age is the count of issues filed since. Unlike a difference of numbers, that is not stretched
//! by pull requests or imports, and unlike a date it follows the project's own pace.

use std::sync::Arc;

/// Ages below this are about equally recent.
const FRESH_ISSUES: f32 = 10.0;

/// Each tenfold of age costs a fifth of the score. A power law has no horizon to fit to the size
/// of a tracker, and never buries an old issue that is plainly the same.
const DECAY: f32 = 0.1;

#[derive(Clone, Default)]
pub(super) struct Recency {
    sorted_numbers: Arc<Vec<u64>>,
}

impl Recency {
    pub(super) fn extend(&mut self, numbers: impl IntoIterator<Item = u64>) {
        let sorted = Arc::make_mut(&mut self.sorted_numbers);
        sorted.extend(numbers);
        sorted.sort();
        sorted.dedup();
    }

    pub(super) fn remove(&mut self, numbers: &[u64]) {
        Arc::make_mut(&mut self.sorted_numbers).retain(|number| !numbers.contains(number));
    }

    pub(super) fn numbers(&self) -> &[u64] {
        &self.sorted_numbers
    }

    pub(super) fn contains(&self, number: u64) -> bool {
        self.sorted_numbers.binary_search(&number).is_ok()
    }

    /// 1 for the newest issue, and less for older ones.
    pub(super) fn factor(&self, number: u64) -> f32 {
        let age = self.sorted_numbers.len() - self.sorted_numbers.partition_point(|n| *n <= number);
        (1.0 + age as f32 / FRESH_ISSUES).powf(-DECAY)
    }
}
