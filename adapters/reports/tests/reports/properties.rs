//! What holds for any output and any file.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use tollgate_cases::{cases, text};
use tollgate_reports::{Cause, Report, diagnose};

use crate::run::Site;
use crate::{cargo, go, junit};

/// Whole samples, so that the parsers get far, between stray lines of them and any bytes.
fn damaged(samples: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let lines = Vec::from_iter(samples.iter().flat_map(|sample| sample.split_inclusive('\n')));
    let piece = prop_oneof![
        2 => select(samples).prop_map(Vec::from),
        8 => select(lines).prop_map(Vec::from),
        2 => text().prop_map(Vec::from),
        2 => vec(any::<u8>(), 0..20),
        1 => Just(vec![b'x'; 17_000]),
    ];
    vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

fn read_in_pieces(bytes: &[u8], size: usize) -> Report {
    let site = Site::new();
    let mut recorder = site.start();
    bytes.chunks(size).for_each(|piece| recorder.feed(piece));
    recorder.finish()
}

fn is_plain_and_short(report: &Report) -> bool {
    let fits = |text: &str, max| text.chars().count() <= max && !text.contains('\x1b');
    report.tests.values().all(|case| fits(&case.output, 2_000))
        && report.errors.iter().all(|error| fits(error, 4_000))
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn output_reads_the_same_however_it_is_cut(
        bytes in damaged(&[cargo::UNCAPTURED, cargo::NEXTEST, go::PARALLEL]),
        size in 1..200usize,
    ) {
        let report = read_in_pieces(&bytes, usize::MAX);
        prop_assert!(is_plain_and_short(&report));
        prop_assert_eq!(read_in_pieces(&bytes, size), report);
    }

    #[test]
    fn a_damaged_file_loses_nothing_of_another(bytes in damaged(&[junit::SUREFIRE])) {
        let site = Site::new();
        let recorder = site.start();
        site.write("tree/whole.xml", &junit::one_test("whole"));
        let xml = [b"<testsuite>", &*bytes].concat();
        for name in ["records/1.jsonl", "cargo/1", "pytest/junit.xml", "../../tree/a.xml"] {
            site.write(site.folder().join(name), "");
            std::fs::write(site.folder().join(name), &xml).unwrap();
        }
        let report = recorder.finish();
        prop_assert!(is_plain_and_short(&report));
        prop_assert!(report.tests.keys().any(|id| id.name == "whole"));
    }

    #[test]
    fn a_missing_name_is_found_after_any_text(before in text()) {
        let cause = diagnose(&format!("{before}\n./a.go:1:1: undefined: Refund"));
        prop_assert_eq!(cause, Cause::Missing(vec!["Refund".into()]));
    }
}
