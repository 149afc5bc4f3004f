use unicode_normalization::UnicodeNormalization;

use crate::search::analyser::terms;
use crate::search::template;

#[track_caller]
fn assert_finds(query: &str, text: &str) {
    let (wanted, found) = (terms(query), terms(text));
    assert!(!wanted.is_empty());
    assert!(wanted.iter().all(|term| found.contains(term)), "{wanted:?} not in {found:?}");
}

#[test]
fn english_is_stemmed_and_its_grammar_dropped() {
    assert_eq!(terms("The uploads were failing."), terms("upload fails"));
}

#[test]
fn prose_finds_an_identifier() {
    for name in ["parseHTTPHeader", "parse_http_header", "PARSE_HTTP_HEADER", "http.parse.Header"] {
        assert_finds("parse HTTP headers", name);
    }
}

#[test]
fn an_identifier_or_version_is_also_kept_whole() {
    assert_finds("websocket", "WebSocket");
    assert!(terms("since 2.14.1.").contains(&"2.14.1".to_owned()));
}

#[test]
fn the_plural_of_an_acronym_is_one_word() {
    assert_eq!(terms("URLs"), terms("url"));
}

#[test]
fn korean_matches_through_particles_and_missing_spaces() {
    assert_finds("비밀번호를", "비밀번호가");
    assert_finds("결제 취소", "결제취소가 안됩니다");
    assert_finds("앱", "앱이 멈춥니다");
    assert!(terms("회의").iter().any(|term| terms("회의를").contains(term)));
    assert_eq!(terms("CSV로"), terms("csv"));
}

#[test]
fn japanese_and_chinese_match_without_spaces() {
    assert_finds("パスワード 再設定", "パスワードリセットの再設定メールが届かない");
    assert_finds("订单 csv", "把订单导出为CSV文件");
    assert_finds("税", "含税价格");
}

#[test]
fn other_forms_of_the_same_letters_match() {
    assert_eq!(terms(&"로그인".nfd().collect::<String>()), terms("로그인"));
    assert_eq!(terms("ＣＳＶ ﾊﾟｽﾜｰﾄﾞ"), terms("CSV パスワード"));
}

#[test]
fn emoji_and_encoded_data_are_not_terms() {
    assert!(terms(&format!("⚠️ ... ___ {}", "a1".repeat(100))).is_empty());
}

#[test]
fn a_template_is_dropped_and_its_answers_kept() {
    let body = "<!-- Describe\r\nit -->\r\n## Open questions\r\n- [x] cart\r\n**Browser**\r\n\
                _No response_\r\n# total\r\n_Requested by Dana in #shop_\r\n";
    assert_eq!(terms(&template::strip(body)), ["cart", "total"]);
}
