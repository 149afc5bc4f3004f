use proptest::prelude::*;
use tollgate_cases::{cases, text};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::{Text, text};

use crate::Secrets;
use crate::sandbox::tail::Tail;
use crate::sandbox::task::without_markup;

#[test]
fn a_workers_failure_brings_no_markup_to_a_card() {
    let link = Text::link("Log in", "https://example.test");
    let cause = Text::sentences([Text::Markdown("**Now**".into()), link]);
    let shown = without_markup(text!(queue_on_worker, worker = "one", cause));
    assert_eq!(
        tollgate_workflows::Language::default().markdown(&shown),
        r"On the worker one: \*\*Now\*\* Log in (https://example.test)"
    );
}

proptest! {
    #![proptest_config(cases(128))]

    #[test]
    fn no_part_of_a_secret_is_left_wherever_the_output_is_cut(cut in 0..40usize) {
        let secret = "Zq".repeat(12);
        let mut tail = Tail::default();
        tail.push(format!("key={secret} {secret}").as_bytes());
        tail.push(" ".repeat((256 << 10) - 53 + cut).as_bytes());
        let text = tail.into_text(&Secrets::new([("KEY".into(), secret.into())]));
        prop_assert!(!text.contains(['Z', 'q']));
        prop_assert_eq!(text.contains("[KEY]"), cut < 29);
    }

    #[test]
    fn a_cut_makes_no_new_start_of_a_line(text in text(), max in 0..50usize) {
        let kept = end_of(&text, max);
        prop_assert!(kept.chars().count() <= max + 1);
        let is_end = kept.strip_prefix('…').is_some_and(|rest| text.trim_end().ends_with(rest));
        prop_assert!(kept == text.trim_end() || is_end);
    }
}
