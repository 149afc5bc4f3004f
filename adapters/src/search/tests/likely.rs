//! `LIKELY` has to work where statistics cannot help: among a handful of templated issues.

use super::{index_of, issue};
use crate::search::{IndexedIssue, LIKELY};

/// A title and a body.
type Text = (&'static str, &'static str);

struct Topic {
    filed: Text,
    reworded: Text,
    /// Shares everyday words with `filed`, and nothing else.
    unrelated: Text,
}

const TOPICS: [Topic; 8] = [
    Topic {
        filed: (
            "Export orders as CSV",
            "Accountants copy orders by hand every month. Add a button to the orders page so that \
             users can download the filtered list as a CSV file, with totals, tax and currency.",
        ),
        reworded: ("CSV download for the order list", "Finance wants orders in a spreadsheet."),
        unrelated: ("Add dark mode", "Users want a button on the page so that they can switch."),
    },
    Topic {
        filed: (
            "Login fails with an error after a password reset",
            "A user who resets their password cannot log in: the old session cookie is still sent \
             and the server answers 401. Expected: the new password works at once.",
        ),
        reworded: ("Cannot sign in after resetting my password", "I get a 401."),
        unrelated: ("Upload fails with an error", "A user cannot upload. Expected: it works."),
    },
    Topic {
        filed: ("Split PaymentService", "It handles refunds, invoices and retries in one class."),
        reworded: ("Refactor the payment service", "Move refunds and invoices out of it."),
        unrelated: ("Refactor the mail service", "It should be easy to change the templates."),
    },
    Topic {
        filed: ("Add support for webhooks", "Customers need to know when a shipment leaves."),
        reworded: ("Webhook on shipment", ""),
        unrelated: ("Add support for SAML", "Customers need it."),
    },
    Topic {
        filed: ("Search is slow", "Searching a large catalogue takes ten seconds."),
        reworded: ("Speed up catalogue search", "Results take too long to appear."),
        unrelated: ("Avatar is blurry", "It happens on a large screen."),
    },
    Topic {
        filed: (
            "주문 내역 CSV 내보내기 기능 추가",
            "사용자가 주문 내역을 파일로 내려받을 수 있어야 합니다. 회계팀이 매달 손으로 옮기고 있습니다.",
        ),
        reworded: ("주문내역을 CSV로 다운로드", "주문 목록을 파일로 받고 싶습니다."),
        unrelated: ("다크 모드 기능 추가", "사용자가 테마를 바꿀 수 있어야 합니다."),
    },
    Topic {
        filed: (
            "パスワード再設定メールが届かない",
            "ユーザーが再設定ボタンを押してもメールが送信されず、エラーが発生しています。",
        ),
        reworded: ("パスワードの再設定でメールが来ません", "何度試しても届きません。"),
        unrelated: ("画像が表示されない", "ユーザーがボタンを押してもエラーが発生しています。"),
    },
    Topic {
        filed: ("添加订单导出功能", "用户希望可以把订单列表导出为表格文件，方便财务对账。"),
        reworded: ("支持导出订单", "财务需要下载订单的表格。"),
        unrelated: ("添加夜间模式功能", "用户希望可以把页面切换为深色。"),
    },
];

fn templated(text: &str) -> String {
    format!(
        "## About\n{text}\n\n## Acceptance criteria\n- [ ] It works as described\n\n\
         ## Open questions\nNone\n\nRequested by Dana Kim in https://chat.example/archives/C1/p2"
    )
}

/// How like a topic's issue a request is, in a repository of that issue and the next few.
fn similarity(topic: usize, repository_size: usize, title: &str, body: &str) -> f32 {
    let filed = TOPICS.iter().cycle().skip(topic).take(repository_size).map(|topic| topic.filed);
    let issues: Vec<IndexedIssue> =
        (1..).zip(filed).map(|(n, (title, body))| issue(n, title, &templated(body))).collect();
    let hits = index_of(&issues).shortlist(title, body, 20).unwrap();
    hits.iter().find(|hit| hit.number == 1).map_or(0.0, |hit| hit.similarity)
}

fn assert_likely(expected: bool, request: impl Fn(&Topic) -> Text) {
    for (at, (title, body)) in TOPICS.iter().map(request).enumerate() {
        for (size, body) in [(1, body), (5, body), (2, &templated(body))] {
            let similarity = similarity(at, size, title, body);
            assert_eq!(similarity >= LIKELY, expected, "{title}: {similarity} among {size}");
        }
    }
}

#[test]
fn a_repeated_request_is_likely() {
    assert_likely(true, |topic| topic.filed);
}

#[test]
fn a_reworded_request_is_likely() {
    assert_likely(true, |topic| topic.reworded);
}

#[test]
fn everyday_words_and_a_shared_template_are_not_enough() {
    assert_likely(false, |topic| topic.unrelated);
}

#[test]
fn a_short_request_finds_the_long_specification_drafted_from_it() {
    let specification = templated(
        "Accountants copy orders into their ledger by hand at the end of each month, which takes \
         a day and causes mistakes.\n\n## Domain rules\n- An order belongs to one merchant.\n\
         - Amounts are kept in minor units, with a currency.\n- Cancelled orders stay visible.\n\n\
         ## Use cases\n- An accountant filters by date and status, then downloads a CSV file.\n\
         - An auditor receives a signed link that expires after seven days.\n\n## Constraints\n\
         - Rows are streamed, so memory stays flat for a million lines.\n- The encoding is UTF-8, \
         and cells that begin with a formula sign are escaped.\n- Only the finance role may export.",
    );
    let index = index_of(&[issue(1, "Export the order history as a CSV file", &specification)]);
    let hits = index.shortlist("Download orders as CSV", "We need them in Excel.", 1).unwrap();
    assert!(hits[0].similarity >= LIKELY, "{}", hits[0].similarity);
}
