//! Properties of the small Markdown functions, judged by another parser.

use proptest::collection::vec;
use proptest::prelude::*;
use tollgate_cases::{cases, markdown, numbered_words, read, text, worded_markdown};

use crate::markdown::{clip, fenced, link, list_items, literal, one_line, unescaped, visible};

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn a_literal_reads_back_as_itself(text in prop_oneof![text(), markdown()]) {
        let (plain, escaped) = (one_line(&text), literal(&text));
        prop_assert_eq!(read(&escaped, false).shown.replace('\n', ""), &*plain);
        prop_assert_eq!(unescaped(&escaped), plain.replace('\u{2060}', ""));
    }

    #[test]
    fn a_link_is_one_link_with_its_label(label in text(), path in text()) {
        let reading = read(&link(&label, &format!("https://forge.test/{path}")), false);
        prop_assert_eq!(reading.shown, format!("{}\n", one_line(&label)));
        prop_assert!(matches!(&reading.links[..], [url] if url.starts_with("https://forge.test/")));
    }

    #[test]
    fn an_address_that_is_not_on_the_web_is_no_link(label in text(), path in text()) {
        let reading = read(&link(&label, &format!("javascript:{path}")), false);
        prop_assert_eq!([reading.links, reading.html, reading.images].concat(), [""; 0]);
    }

    #[test]
    fn nothing_gets_out_of_a_fence(text in markdown()) {
        let text = visible(&text);
        let reading = read(&format!("{}\n\n# After", fenced("diff", &text)), true);
        prop_assert_eq!(reading.code_blocks, [format!("{}\n", text.trim_end())]);
        prop_assert_eq!(reading.headings, ["After"]);
    }

    #[test]
    fn a_clipped_text_is_the_whole_or_a_marked_beginning(text in text(), max in 1..40usize) {
        let clipped = clip(&text, max);
        prop_assert_eq!(clipped.chars().count(), text.chars().count().min(max));
        prop_assert!(clipped == text || text.starts_with(clipped.strip_suffix('…').unwrap()));
    }

    #[test]
    fn what_is_visible_keeps_its_letters_and_cannot_steer_a_terminal(text in text()) {
        let steers = |c| matches!(c, '\0'..='\u{8}' | '\u{b}'..='\u{1f}' | '\u{7f}'..='\u{9f}'
            | '\u{202e}' | '\u{2066}' | '\u{e0041}');
        let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
        prop_assert_eq!(letters(&visible(&text)), letters(&text));
        prop_assert!(!visible(&text).contains(steers) && !unescaped(&text).contains(steers));
    }

    #[test]
    fn unescaping_keeps_every_word(text in worded_markdown()) {
        prop_assert_eq!(numbered_words(&unescaped(&text)), numbered_words(&text));
    }

    #[test]
    fn list_items_are_found_whatever_they_hold(contents in vec(markdown(), 0..5)) {
        let item = |content: &String| format!("- item {}", visible(content).replace('\n', "\n  "));
        let items: Vec<_> = contents.iter().map(item).collect();
        let list = items.join("\n");
        let found: Vec<_> = list_items(&list).into_iter().map(|at| list[at].trim()).collect();
        prop_assert_eq!(found, items.iter().map(|item| item.trim()).collect::<Vec<_>>());
    }
}
