use crate::search::evaluate_similar;

const FIRST: &str = r#"{"number": 7, "title": "Cart total is wrong"}"#;

#[test]
fn a_duplicate_is_searched_for_among_earlier_issues_only() {
    let lines = [
        FIRST,
        r#"{"number": 8, "title": "Wrong total in the cart", "duplicate_of": [7]}"#,
        r#"{"number": 9, "title": "Wrong total in the cart"}"#,
        r#"{"number": 10, "title": "Wrong total in the cart", "duplicate_of": [8]}"#,
        r#"{"number": 11, "title": "Basket sum", "duplicate_of": [7]}"#,
    ];
    let recall = serde_json::to_string(&evaluate_similar(&lines.join("\n")).unwrap()).unwrap();
    assert_eq!(recall, r#"{"queries":3,"hits":{"1":1,"5":2,"10":2,"20":2}}"#);
}

#[test]
fn harmless_variations_of_the_format_are_read() {
    let second = r#"{"number": 8, "title": "Cart", "body": null, "duplicate_of": [7], "x": 1}"#;
    let recall = evaluate_similar(&format!("\u{FEFF}{FIRST}\r\n \r\n{second}\r\n")).unwrap();
    assert_eq!((recall.queries, recall.hits[&1]), (1, 1));
    assert_eq!(evaluate_similar("").unwrap().queries, 0);
}

#[test]
fn a_bad_line_is_named() {
    for (line, problem) in [
        ("{", "at column 1"),
        (r#"{"number": 8}"#, "missing field `title`"),
        (FIRST, "already on line 1"),
        (r#"{"number": 8, "title": "x", "duplicate_of": [8]}"#, "no earlier line"),
        (r#"{"number": 8, "title": "x", "duplicate_of": [7, 9]}"#, "names issue 9"),
    ] {
        let error = evaluate_similar(&format!("{FIRST}\n\n{line}")).unwrap_err().to_string();
        assert!(error.starts_with("line 3: ") && error.contains(problem), "{error}");
    }
}
