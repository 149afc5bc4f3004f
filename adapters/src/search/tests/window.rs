use crate::search::{Window, best_window};

fn window(source: &str, terms: &[&str], max_lines: usize, max_chars: usize) -> Option<Window> {
    let terms: Vec<String> = terms.iter().map(|term| term.to_string()).collect();
    best_window(source, &terms, max_lines, max_chars)
}

#[test]
fn several_terms_together_beat_one_repeated() {
    let source = "cart\ncart\ncart\ncart\n\n\nabove\r\nfn CartTotal()\r\nbelow\n\n";
    let text = "above\nfn CartTotal()\nbelow".to_owned();
    let expected = Window { first_line: 7, last_line: 9, text };
    assert_eq!(window(source, &["cart", "TOTAL"], 3, 100), Some(expected));
}

#[test]
fn without_a_match_there_is_no_window() {
    assert_eq!(window("fn main() {}", &["cart", "", " "], 5, 100), None);
    assert_eq!(window("", &["cart"], 5, 100), None);
}

#[test]
fn a_minified_line_is_clipped_around_the_match() {
    let source = format!("{}cartTotal{}", "İ=1;".repeat(5_000), "é=2;".repeat(5_000));
    let text = window(&source, &["carttotal"], 5, 60).unwrap().text;
    assert!(text.contains("cartTotal") && text.starts_with('…') && text.ends_with('…'), "{text}");
    assert_eq!(text.chars().count(), 60);
}

#[test]
fn the_limits_are_never_exceeded() {
    let source = "let cart = 1;\n\n장바구니 cart\n".repeat(5);
    for (max_lines, max_chars) in (1..6).flat_map(|lines| (1..50).map(move |chars| (lines, chars)))
    {
        let found = window(&source, &["cart"], max_lines, max_chars).unwrap();
        let lines = found.text.split('\n').count();
        assert!(found.text.chars().count() <= max_chars && lines <= max_lines);
        assert_eq!(lines as u32, found.last_line - found.first_line + 1);
    }
    assert_eq!(window(&source, &["cart"], usize::MAX, usize::MAX).unwrap().last_line, 15);
}
