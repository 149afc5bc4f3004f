use crate::search::cut_to_best_sections;

fn glossary() -> String {
    let filler = "Lorem ipsum dolor sit amet. ".repeat(5);
    format!(
        "# Shop\n{filler}\n\n## Billing\n{filler}\n\n### Refunds\nA refund reverses a charge.\n\n\
         ## Catalogue\n{filler}\n\n## 배송\n택배 송장을 관리합니다.\n"
    )
}

#[test]
fn a_glossary_that_fits_is_whole() {
    let cut = cut_to_best_sections(&glossary(), "refund", glossary().chars().count());
    assert_eq!((cut.text, cut.shortened), (glossary(), false));
}

#[test]
fn matching_sections_are_kept_in_order_under_their_parents() {
    let cut = cut_to_best_sections(&glossary(), "택배 송장이 없는 배송 refunded", 150);
    let expected = "# Shop\n## Billing\n### Refunds\nA refund reverses a charge.\n\n\
                    ## 배송\n택배 송장을 관리합니다.\n";
    assert_eq!((cut.text.as_str(), cut.shortened), (expected, true));
    assert_eq!(cut.headings, ["Billing", "Refunds", "Catalogue", "배송"]);
}

#[test]
fn with_no_match_the_start_is_kept() {
    assert!(cut_to_best_sections(&glossary(), "zebra", 200).text.starts_with("# Shop\nLorem"));
}

#[test]
fn headings_are_what_markdown_says_they_are() {
    let markdown = "\u{FEFF}---\r\ntitle: Terms\r\n---\r\nOrders\r\n======\r\n```\r\n# code\r\n```\r\n\
                    \r\n---\r\n## *The* `Cart` [page](x) ##\r\n---\r\n";
    assert_eq!(cut_to_best_sections(markdown, "", 10).headings, ["Orders", "The Cart page"]);
}

#[test]
fn an_anchor_is_no_part_of_a_heading() {
    let markdown = "## Wallet {#wallet}\n\n## /orders/{id}\n";
    assert_eq!(cut_to_best_sections(markdown, "", 10).headings, ["Wallet", "/orders/{id}"]);
}

#[test]
fn a_huge_section_keeps_its_matching_lines_and_marks_the_gaps() {
    let filler = "- Lorem: ipsum dolor\n".repeat(200);
    let markdown = format!("# Refunds\n{filler}- Chargeback: forced\n{filler}# Bank\nA refund.\n");
    let text = cut_to_best_sections(&markdown, "refund chargeback", 300).text;
    assert!(text.starts_with("# Refunds\n- Lorem: ipsum dolor\n"), "{text}");
    assert!(text.contains("dolor\n[… cut …]\n\n- Chargeback: forced\n[… cut …]\n"), "{text}");
    assert!(text.ends_with("# Bank\nA refund.\n"), "{text}");
}

#[test]
fn the_budget_is_never_exceeded() {
    for markdown in [glossary(), "환불 refund ".repeat(60), glossary().replace('\n', "\r\n")] {
        for budget in (0..500).step_by(13) {
            let text = cut_to_best_sections(&markdown, "refund lorem", budget).text;
            assert!(text.chars().count() <= budget, "{budget}: {text}");
            assert!(budget < 80 || !text.is_empty(), "{budget}");
        }
    }
}

#[test]
fn the_contexts_are_neither_the_title_nor_the_parts_of_a_context() {
    for (markdown, contexts) in [
        (
            "Shop\n====\n## Overview\n## **Wallet**\n### 1.1 Repository\n## [Parcel](p.md)\n### 2.1 Repository\n",
            &["Wallet", "Parcel"][..],
        ),
        (
            "# Bounded contexts\n## 1. Wallet BC\n### Wallet\n### Events\n## 2. Parcel BC\n## Context map\n",
            &["1. Wallet BC", "2. Parcel BC"],
        ),
        ("# Wallet\n## Rules\n# Parcel\n## Rules\n", &["Wallet", "Parcel"]),
        ("## Wallet\n## Repository\n## Parcel\n## Repository\n", &["Wallet", "Parcel"]),
        ("## Payments (card)\n## Payments (bank)\n", &["Payments (card)", "Payments (bank)"]),
    ] {
        assert_eq!(cut_to_best_sections(markdown, "", 0).headings, contexts);
    }
}

/// Every context but the wallet's is full of the words of the requests below.
fn crowded() -> String {
    let others = (1..40).map(|n| {
        format!(
            "## {n}. Area{n} BC (영역{n})\n\nOwns area {n}.\n\n### Repository\n\n\
             Add a repository method. 조회 메서드를 추가합니다.\n\n"
        )
    });
    let prose = "Money that was paid in advance stays here until it is spent. ".repeat(4);
    String::from_iter(others)
        + &format!(
            "## 40. Wallet BC (지갑)\n\n{prose}\n\n### Repository\n\nLedgerStore 잔액\n\n### Rules\n\nNever below zero.\n"
        )
}

#[test]
fn the_context_that_a_request_is_about_is_kept_with_its_parts() {
    for request in
        ["Add a repository method to Wallet", "지갑에 조회 메서드를 추가해 주세요", "잔액이 틀려요"]
    {
        let text = cut_to_best_sections(&crowded(), request, 1_000).text;
        for kept in ["paid in advance", "LedgerStore", "Never below zero."] {
            assert!(text.contains(kept), "{request}: {text}");
        }
    }
}
