//! What tests share: the runner of properties, generators of awkward text, a second Markdown parser
//! and a detector of English.
//!
//! The seed is fixed, so that CI repeats. `PROPTEST_RNG_SEED` sets another, and `PROPTEST_CASES`
//! the number of cases for every property.

mod english;
mod reading;
mod texts;

use proptest::test_runner::{Config, RngSeed, contextualize_config};

pub use english::{EnglishDetector, without_code};
pub use reading::{Reading, read, read_as_gitlab};
pub use texts::{gitlab_markdown, line, markdown, numbered_words, text, worded_markdown};

pub fn cases(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(1);
    contextualize_config(Config { cases, rng_seed, failure_persistence: None, ..Config::default() })
}
