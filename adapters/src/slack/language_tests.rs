//! What Slack adds around cards, forms and errors is in their language, and shows no internals.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_actors::Rejection;
use tollgate_events::Money;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::run::{Person, Realm, Status};
use tollgate_events::spec::RequestKind;
use tollgate_fakes::slack::{check_message, check_view};
use tollgate_workflows::card::{Card, FieldKind};
use tollgate_workflows::markdown::compile;
use tollgate_workflows::spec::{Params, request_form};
use tollgate_workflows::{CostTotal, Entitled, Language, Refusal, text};

use super::inbox::ephemeral;
use super::modal::{self, Purpose};
use super::{Agenda, AgendaItem, Commands, card, home, manifest};
use crate::json::items;

fn korean() -> Language {
    Language::from_code("ko").unwrap()
}

/// Every string that a person can see in it.
fn texts(node: &Value) -> Vec<&str> {
    match node {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => {
            let own = ["text", "description", "usage_hint"].map(|key| node[key].as_str());
            own.into_iter().flatten().chain(fields.values().flat_map(texts)).collect()
        }
        _ => Vec::new(),
    }
}

/// No English word is left, apart from those that are allowed.
#[track_caller]
fn assert_korean(sent: &Value, allowed: &[&str]) {
    let (word, all) = (compile("[A-Za-z]{2,}"), texts(sent).join("\n"));
    let words = word.find_iter(&all).map(|found| found.as_str());
    assert_eq!(Vec::from_iter(words.filter(|word| !allowed.contains(word))), [""; 0], "{all}");
    assert!(all.contains(|c| ('가'..='힣').contains(&c)), "{all}");
}

fn commands() -> Commands {
    let [feat, fix, refactor, deliver, drop, pipeline] =
        ["/기능", "/버그", "/정리", "/구현", "/취소", "/실행"].map(String::from);
    Commands { feat, fix, refactor, deliver, drop, pipeline }
}

#[test]
fn a_long_korean_card_and_the_parts_of_its_file_are_korean() {
    let card = Card {
        title: Some("계획".into()),
        mention: Some(Person { realm: Realm::Terminal, id: "1".into(), name: "민수".into() }),
        ..Card::of_markdown("포인트를 차감한다.\n\n".repeat(1_000), korean())
    };
    let message = card::message(&card, card::SIZES[0]);
    let parts = card::parts(message.file.as_ref().unwrap(), card::SIZES[0]);
    let name = message.file.as_ref().unwrap().name.clone();
    for message in parts.iter().chain([&message]) {
        assert_eq!(check_message(&json!(message.blocks)), Ok(()));
        let sent = json!({ "text": message.text, "blocks": message.blocks }).to_string();
        assert_korean(&serde_json::from_str(&sent.replace(&name, "")).unwrap(), &[]);
    }
}

#[test]
fn a_card_names_people_by_mention_and_shows_its_digest_last() {
    let card = Card {
        title: Some("Plan".into()),
        footer: Some("Revision 1".into()),
        mention: Some(Person { realm: Realm::Chat, id: "U1".into(), name: "ann".into() }),
        approvers: vec!["U2".into(), "S3".into()],
        digest: Some("0123456789ab".into()),
        ..Card::of_markdown("Do it.".into(), Language::default())
    };
    let message = card::message(&card, card::SIZES[0]);
    assert_eq!(message.text, "Plan");
    assert_eq!(
        texts(&json!(message.blocks)),
        ["Plan", "Do it.", "Revision 1", "<@U1>", "<@U2> <!subteam^S3>", "sha256 0123456789ab"]
    );
}

#[test]
fn a_korean_form_is_korean_and_each_field_shows_its_hint() {
    let repos = ["가/나", "가/다"].map(|name| Repo { forge: ForgeKind::Github, name: name.into() });
    for kind in RequestKind::ALL {
        let form = request_form(&Params::new(kind, "", Default::default()), korean())
            .field("long", FieldKind::Text, "내용".into(), "긴 글".into())
            .value(Some(&"가".repeat(4_000)))
            .field("box", FieldKind::Tick, "미리 승인".into(), "다시 묻지 않습니다.".into());
        let purpose = Purpose::Request { kind, channel: "C1".into(), repo: None };
        let view = modal::view(&form, &purpose, &repos.each_ref(), None);
        assert_eq!(check_view(&view), Ok(()));
        assert_korean(&view, &["API"]);
        let hints = items(&view["blocks"]).iter().filter_map(|it| it["hint"]["text"].as_str());
        let wanted = form.fields.iter().map(|field| field.hint.as_str());
        assert_eq!(Vec::from_iter(hints), Vec::from_iter(wanted));
    }
}

#[test]
fn a_korean_ephemeral_error_is_korean_in_its_fallback_too() {
    let rejection = Rejection::Refused(Refusal::NotEntitled(Entitled::Approver));
    let message = ephemeral::message(&rejection.text(), "포인트 결제", korean());
    assert_eq!(check_message(&message["blocks"]), Ok(()));
    assert_eq!(message["text"], "등록된 승인자만 할 수 있습니다.");
    assert!(texts(&message).contains(&"포인트 결제"));
    assert_korean(&message, &[]);
}

#[test]
fn a_korean_home_tab_is_korean() {
    use Status::*;
    let item = |(number, status): (u64, Status)| AgendaItem {
        workflow: format!("{number:032}").parse().unwrap(),
        title: "".into(),
        repo: None,
        requester: "민수".into(),
        status,
        step: text!(step_review),
        age: Duration::from_mins((number % 5).pow(6)),
        cost: CostTotal { known: Money(0), estimated: Money(number % 3), has_unknown: true },
        outcome_link: Some("https://a.example".into()),
        thread_link: None,
    };
    for count in [0, 30] {
        let statuses = || [Running, Waiting, Failed, Completed, Cancelled].into_iter().cycle();
        let items = || (0..count).zip(statuses()).map(item).collect();
        let agenda = Agenda { waiting: items(), recent: items() };
        let view = home::view(&agenda, None, &commands(), korean());
        assert_korean(&view, &["Tollgate"]);
    }
}

#[test]
fn a_korean_manifest_describes_the_commands_in_korean() {
    assert_korean(&manifest(&commands(), None, korean()), &["PR"]);
}
